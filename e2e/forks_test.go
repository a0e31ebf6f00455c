package e2e

import (
	"fmt"
	"net/http"
	goruntime "runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestForksGoOnFromTheParentAndPartWays(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		parent := openNotebook(t, runtime, harness.Object{"labels": harness.Object{"job": "search"}})
		assert.Equal(t, runtime == "qemu", slices.Contains(parent.Capabilities, "shared_memory"))
		family := append(parent.Fork(t, 3), parent)
		requireDistinctGuests(t, family...)
		for i, relative := range family {
			assert.Equal(t, []string{"running", "search"}, []string{relative.State, relative.Labels["job"]})
			jot(t, relative, fmt.Sprint(i))
		}
		for i, relative := range family {
			requireNotebook(t, relative, fmt.Sprint("a", i))
		}

		parent.Pause(t, nil)
		requireNotebook(t, parent.Fork(t, 1)[0], "a3")
		assert.Equal(t, "paused", parent.Get(t).State)
	})
}

func TestForksOfForksOutliveTheirAncestors(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		heir := openNotebook(t, runtime, nil)
		var ancestors []string
		for generation := range 6 {
			parent := heir
			heir = parent.Fork(t, 1)[0]
			jot(t, parent, "lost")
			parent.Delete(t)
			jot(t, heir, fmt.Sprint(generation))
			ancestors = append(ancestors, parent.ID)
		}
		requireReclaimed(t, ancestors...)
		heir.Pause(t, nil)
		heir.Resume(t, nil)
		requireNotebook(t, heir, "a012345")
	})
}

func TestForkMakesAllChildrenOrNone(t *testing.T) {
	t.Parallel()
	// A hundred of a sandbox with all of the host's CPUs are past any host's capacity.
	parent := openNotebook(t, "gvisor", harness.Object{"vcpus": goruntime.NumCPU()})
	for _, count := range []int{0, 101} {
		parent.Call(t, http.MethodPost, "/forks", harness.Object{"count": count}).Problem(t, http.StatusBadRequest, "invalid_request")
	}
	parent.Call(t, http.MethodPost, "/forks", harness.Object{"count": 100}).Problem(t, http.StatusServiceUnavailable, "no_capacity")
	sandboxes, err := parent.Client.ListSandboxes(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, sandboxes, 1)
	requireNotebook(t, parent, "a")
}

func TestForkIntoAHundred(t *testing.T) {
	stack := harness.Private(t, harness.Options{Env: []string{
		"GLOVEBOX_RUNTIMES=gvisor", "GLOVEBOX_CPU_OVERCOMMIT=101", "GLOVEBOX_MEMORY_OVERCOMMIT=16",
	}})
	require.NoError(t, stack.Start())
	parent := stack.Create(t, harness.Object{})
	parent.Run(t, "echo inherited >note; sleep 9999 & echo $! >pid")
	for _, child := range parent.Fork(t, 100) {
		require.Equal(t, "inherited\n"+child.ID+"\n", child.Run(t, "kill -0 $(<pid) && cat note /etc/hostname"))
	}
}
