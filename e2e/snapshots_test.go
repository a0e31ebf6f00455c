package e2e

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestSnapshotHoldsMemoryAndDiskAndOutlivesItsSource(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		source := openNotebook(t, runtime, harness.Object{"env": harness.Object{"KEPT": "old", "CHANGED": "old"}})
		tenant := source.Client
		snapshot := source.Snapshot(t, nil)
		assert.Equal(t, "full", snapshot.Kind)
		assert.Positive(t, snapshot.SizeBytes)
		jot(t, source, "b")
		requireNotebook(t, source, "ab")
		source.Delete(t)

		first := tenant.Create(t, harness.Object{"snapshot": snapshot.ID, "env": harness.Object{"CHANGED": "new"}})
		second := tenant.Create(t, harness.Object{"snapshot": snapshot.ID})
		requireDistinctGuests(t, first, second)
		assert.Equal(t, "old new\n", first.Run(t, "echo $KEPT $CHANGED"))
		fromDisk := tenant.Create(t, harness.Object{"snapshot": snapshot.ID, "memory": false})

		require.NotEmpty(t, harness.Shared(t).Traces(snapshot.ID), "the search for leftovers must be able to see a snapshot")
		tenant.Call(t, http.MethodDelete, snapshot.Path(), nil).Expect(t, http.StatusNoContent)
		requireReclaimed(t, source.ID, snapshot.ID)
		jot(t, first, "c")
		requireNotebook(t, first, "ac")
		requireNotebookOnDiskAlone(t, fromDisk, "a")
		second.Pause(t, nil)
		second.Resume(t, nil)
		requireNotebook(t, second, "a")
	})
}

func TestRollbackGoesBackAndForthUnderOneID(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, nil)
		early := sandbox.Snapshot(t, nil)
		jot(t, sandbox, "b")
		sandbox.Pause(t, nil)
		late := sandbox.Snapshot(t, nil)

		sandbox.Rollback(t, harness.Object{"snapshot": early.ID})
		jot(t, sandbox, "c")
		requireNotebook(t, sandbox, "ac")
		diskAlone := sandbox.Snapshot(t, harness.Object{"memory": false})
		assert.Equal(t, "disk", diskAlone.Kind)
		requireNotebook(t, sandbox, "ac")

		sandbox.Rollback(t, harness.Object{"snapshot": late.ID})
		requireNotebook(t, sandbox, "ab")
		sandbox.Rollback(t, harness.Object{"snapshot": diskAlone.ID})
		requireNotebookOnDiskAlone(t, sandbox, "ac")
	})
}

func TestSnapshotsAreNamedListedAndKeptFromOthers(t *testing.T) {
	t.Parallel()
	sandbox := openNotebook(t, "gvisor", nil)
	tenant, stranger := sandbox.Client, harness.Shared(t).NewTenant(t)
	first, second := sandbox.Snapshot(t, harness.Object{"name": "it's <first>"}), sandbox.Snapshot(t, harness.Object{"name": "second"})
	list := func(client *harness.Client, query string) []harness.Snapshot {
		var page struct{ Items []harness.Snapshot }
		client.Call(t, http.MethodGet, "/v1/snapshots"+query, nil).Expect(t, http.StatusOK).Decode(t, &page)
		return page.Items
	}
	assert.Equal(t, "it's <first>", first.Name)
	assert.Equal(t, []harness.Snapshot{second, first}, list(tenant, ""))
	assert.Equal(t, []harness.Snapshot{second}, list(tenant, "?name=second"))
	assert.Empty(t, list(stranger, ""))

	from := harness.Object{"snapshot": first.ID}
	stranger.Call(t, http.MethodPost, "/v1/sandboxes", from).Problem(t, http.StatusNotFound, "not_found")
	stranger.Call(t, http.MethodDelete, first.Path(), nil).Problem(t, http.StatusNotFound, "not_found")
	refusal := tenant.Call(t, http.MethodPost, "/v1/sandboxes", harness.Object{"snapshot": first.ID, "memory_mib": 256}).
		Problem(t, http.StatusBadRequest, "invalid_request")
	assert.Contains(t, refusal.Detail, "memory_mib")
	tenant.Create(t, harness.Object{"runtime": "gvisor", "disk_mib": 2048}).Call(t, http.MethodPost, "/rollback", from).
		Problem(t, http.StatusConflict, "snapshot_incompatible")

	tenant.Call(t, http.MethodDelete, first.Path(), nil).Expect(t, http.StatusNoContent)
	assert.Equal(t, []harness.Snapshot{second}, list(tenant, ""))
	tenant.Call(t, http.MethodGet, first.Path(), nil).Problem(t, http.StatusNotFound, "not_found")
	sandbox.Call(t, http.MethodPost, "/rollback", from).Problem(t, http.StatusNotFound, "not_found")
	requireNotebook(t, sandbox, "a")
}

func TestGuestRestoredAMinuteLaterHasTheHostsTime(t *testing.T) {
	t.Parallel()
	tenant := harness.Shared(t).NewTenant(t)
	paused, snapshots := map[string]*harness.Sandbox{}, map[string]harness.Snapshot{}
	for _, runtime := range harness.Runtimes {
		paused[runtime] = tenant.Create(t, harness.Object{"runtime": runtime})
		snapshots[runtime] = paused[runtime].Snapshot(t, nil)
		paused[runtime].Pause(t, nil)
	}
	time.Sleep(time.Minute) // The time that passes is what is tested.

	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		paused[runtime].Resume(t, nil)
		for _, sandbox := range []*harness.Sandbox{paused[runtime], tenant.Create(t, harness.Object{"snapshot": snapshots[runtime].ID})} {
			const slack = 10 * time.Second // For the way of the clock's setting into a guest on a loaded host.
			before := time.Now()
			seconds, err := strconv.ParseInt(strings.TrimSpace(sandbox.Run(t, "date +%s")), 10, 64)
			require.NoError(t, err)
			assert.WithinRange(t, time.Unix(seconds, 0), before.Add(-slack), time.Now().Add(slack))
		}
	})
}

func TestARepeatNeverRunsWhatTheSandboxHasForgotten(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).NewTenant(t).Create(t, harness.Object{"runtime": runtime})
		snapshot := sandbox.Snapshot(t, nil)
		request := harness.Object{"command": "touch began; sleep 9999", "timeout_seconds": 20}
		for key, forget := range map[string]func(){
			"rollback": func() { sandbox.Rollback(t, harness.Object{"snapshot": snapshot.ID}) },
			"boot": func() {
				sandbox.Run(t, "rm began")
				sandbox.Pause(t, harness.Object{"memory": false})
				sandbox.Resume(t, nil)
			},
		} {
			ctx, leave := context.WithCancel(t.Context())
			go func() {
				_, _ = sandbox.Client.Do(ctx, http.MethodPost, sandbox.Path("/exec"), request, "Idempotency-Key", key)
			}()
			sandbox.Run(t, "until [ -e began ]; do sleep 0.02; done")
			leave()
			forget()
			refusal := sandbox.Call(t, http.MethodPost, "/exec", request, "Idempotency-Key", key).Problem(t, http.StatusConflict, "interrupted")
			assert.Contains(t, refusal.Detail, "not run again", key)
			assert.Empty(t, sandbox.Run(t, "ls"), key)
		}
	})
}
