package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

var (
	lifecycleSeed   = flag.Uint64("lifecycle.seed", 1, "seed of the lifecycle model's choices")
	lifecycleRounds = flag.Int("lifecycle.rounds", 16, "rounds of the lifecycle model on each runtime")
)

// modelSandbox is what the answers so far allow a sandbox to be. A mark is a file and a process that one command makes.
type modelSandbox struct {
	*harness.Sandbox
	state string
	// It has every mark in must, and none but those in may.
	must, may []string
}

// modelCall is one of the requests of a round.
type modelCall struct {
	kind, mark string
	answer     <-chan *harness.Response
}

// Each round sends several requests to one sandbox at once, and then checks the API, the host and the guest against
// what was answered.
func TestConcurrentChangesEndInATrueState(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		const maxAlive = 4
		tenant, dice := harness.Shared(t).NewTenant(t), rand.New(rand.NewPCG(*lifecycleSeed, 0))
		kinds := append(slices.Repeat([]string{"exec", "exec", "exec", "pause", "pause", "resume", "resume", "fork", "fork", "undo"}, 2), "delete")
		var alive []*modelSandbox
		var deleted []string
		for round := range *lifecycleRounds {
			if len(alive) == 0 {
				sandbox := tenant.Create(t, harness.Object{"runtime": runtime})
				sandbox.Run(t, "mkdir marks")
				alive = append(alive, &modelSandbox{Sandbox: sandbox, state: "running"})
			}
			target := alive[dice.IntN(len(alive))]
			calls := make([]modelCall, 2+dice.IntN(3))
			for i := range calls {
				calls[i] = modelCall{kind: kinds[dice.IntN(len(kinds))], mark: fmt.Sprintf("9%04d%d", round, i)}
			}
			if len(alive) >= maxAlive {
				calls[0].kind = "delete"
			}
			for i := range calls {
				// The pause only spreads the requests over each other's phases.
				time.Sleep(time.Duration(dice.IntN(40)) * time.Millisecond)
				calls[i].answer = target.send(calls[i])
			}
			children := target.absorb(t, calls)
			for _, sandbox := range append(children, target) {
				sandbox.verify(t)
			}
			if target.state == "deleted" {
				deleted = append(deleted, target.ID)
			}
			alive = slices.DeleteFunc(append(alive, children...), func(s *modelSandbox) bool { return s.state == "deleted" })
		}

		listed, err := tenant.ListSandboxes(t.Context(), "")
		require.NoError(t, err)
		require.Len(t, listed, len(alive), "a refused fork leaves no child")
		for _, sandbox := range alive {
			sandbox.Resume(t, nil)
			sandbox.state = "running"
			sandbox.verify(t)
		}
		requireReclaimed(t, deleted...)
	})
}

func (m *modelSandbox) send(call modelCall) <-chan *harness.Response {
	mark := fmt.Sprintf("touch marks/%s; sleep %[1]s >/dev/null 2>&1 & until pgrep -fx 'sleep %[1]s'; do :; done", call.mark)
	switch call.kind {
	case "exec":
		return sendUnawaited(m.Client, http.MethodPost, m.Path("/exec"), harness.Object{"command": mark, "timeout_seconds": 9999})
	case "undo":
		return sendUnawaited(m.Client, http.MethodPost, m.Path("/exec"), harness.Object{"command": mark + "; false", "transactional": true})
	case "fork":
		return sendUnawaited(m.Client, http.MethodPost, m.Path("/forks"), nil)
	case "delete":
		return sendUnawaited(m.Client, http.MethodDelete, m.Path(""), nil)
	default:
		return sendUnawaited(m.Client, http.MethodPost, m.Path("/"+call.kind), nil)
	}
}

// absorb waits for a round's answers, checks that each has a cause, and returns the new children.
func (m *modelSandbox) absorb(t *testing.T, calls []modelCall) (children []*modelSandbox) {
	sent := func(kinds ...string) bool {
		return slices.ContainsFunc(calls, func(call modelCall) bool { return slices.Contains(kinds, call.kind) })
	}
	excuses := map[string]bool{
		"sandbox_paused":          m.state == "paused" || sent("pause"),
		"interrupted":             sent("pause", "delete"),
		"wrong_state":             sent("delete"),
		"transaction_in_progress": sent("undo"),
		"sandbox_busy":            sent("undo"),
	}
	before, succeeded := slices.Clone(m.must), map[string]bool{}
	for _, call := range calls {
		response := <-call.answer
		require.NotNil(t, response, "%s got no answer", call.kind)
		var refusal harness.Problem
		if response.Status >= http.StatusMultipleChoices {
			response.Decode(t, &refusal)
		}
		t.Logf("%s (%s): %s: %d %s", m.ID, m.state, call.kind, response.Status, refusal.Code)
		if refusal.Code != "" {
			require.True(t, excuses[refusal.Code] && call.kind != "delete", "%s: %s", call.kind, response.Body)
			if call.kind == "exec" && refusal.Code == "interrupted" {
				m.may = append(m.may, call.mark)
			}
			continue
		}
		succeeded[call.kind] = true
		switch call.kind {
		case "exec":
			m.must, m.may = append(m.must, call.mark), append(m.may, call.mark)
		case "fork":
			var forks struct{ Items []*harness.Sandbox }
			response.Decode(t, &forks)
			children = append(children, &modelSandbox{Sandbox: m.Client.Adopt(t, forks.Items[0]), state: "running", must: slices.Clone(before)})
		}
	}
	for _, child := range children {
		child.may = slices.Clone(m.may)
	}
	switch {
	case succeeded["delete"]:
		m.state = "deleted"
	case succeeded["pause"] && succeeded["resume"]:
		m.state = m.Get(t).State
		require.Contains(t, []string{"paused", "running"}, m.state)
	case succeeded["pause"]:
		m.state = "paused"
	case succeeded["resume"]:
		m.state = "running"
	}
	return children
}

func (m *modelSandbox) verify(t *testing.T) {
	require.Equal(t, m.state, m.Get(t).State, m.ID)
	require.Equal(t, m.state == "running", runsOnHost(t, m.ID), "whether the host runs %s, which is %s", m.ID, m.state)
	if m.state != "running" {
		return
	}
	files, processes, _ := strings.Cut(m.Run(t, "ls marks; echo /; ps -C sleep -o args= | cut -d' ' -f2"), "/")
	for _, marks := range [][]string{strings.Fields(files), strings.Fields(processes)} {
		require.Subset(t, marks, m.must, "%s has lost an acknowledged command", m.ID)
		require.Subset(t, m.may, marks, "%s has run a command that was refused, undone or another's", m.ID)
	}
}
