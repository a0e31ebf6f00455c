package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestTransactionKeepsOnlyWhatSucceeds(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, nil)
		kept := sandbox.Exec(t, harness.Object{"command": jotCommand("b"), "transactional": true})
		assert.Equal(t, []any{0, false}, []any{kept.ExitCode, kept.RolledBack})
		requireNotebook(t, sandbox, "ab")

		failed := sandbox.Exec(t, harness.Object{
			"command":       jotCommand("x") + "; cat notebook; echo wrong >&2; pkill -f 'exec 3<>as[k]'; rm notebook; exit 3",
			"transactional": true,
		})
		assert.Equal(t, []any{3, true, "abx", "wrong\n"}, []any{failed.ExitCode, failed.RolledBack, failed.Stdout, failed.Stderr})
		requireNotebook(t, sandbox, "ab")

		slow := sandbox.Exec(t, harness.Object{"command": jotCommand("y") + "; sleep 9999", "transactional": true, "timeout_seconds": 2})
		assert.Equal(t, []bool{true, true}, []bool{slow.TimedOut, slow.RolledBack})
		requireNotebook(t, sandbox, "ab")
	})
}

func TestDryRunListsChangesAndKeepsNone(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, nil)
		sandbox.Run(t, "touch doomed untouched")
		result := sandbox.Exec(t, harness.Object{
			"command": jotCommand("x") + "; rm doomed; touch 'new file'; echo done", "dry_run": true,
			"timeout_seconds": int(harness.Patience.Seconds()),
		})
		assert.Equal(t, []any{0, true, "done\n"}, []any{result.ExitCode, result.RolledBack, result.Stdout})
		changes := map[string]string{}
		for _, change := range result.Changes {
			changes[strings.TrimPrefix(change.Path, "/home/user/")] = change.Kind
		}
		// Whether a pipe that was used counts as modified is up to the kernel.
		delete(changes, "ask")
		delete(changes, "answer")
		assert.Equal(t, map[string]string{"notebook": "modified", "doomed": "deleted", "new file": "created"}, changes)
		assert.Equal(t, "answer\nask\ndoomed\nnotebook\nuntouched\n", sandbox.Run(t, "ls"))
		requireNotebook(t, sandbox, "a")
	})
}

func TestTransactionHasTheSandboxToItself(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).NewTenant(t).Create(t, harness.Object{"runtime": runtime, "on_timeout": "pause"})
		snapshot := sandbox.Snapshot(t, nil)
		answer := sendUnawaited(sandbox.Client, http.MethodPost, sandbox.Path("/exec"),
			harness.Object{"command": "touch began; sleep 9999", "transactional": true, "timeout_seconds": 9999})
		harness.Eventually(t, func() error {
			return sandbox.Client.JSON(t.Context(), http.MethodGet, sandbox.Path("/files/stat?path=began"), nil, nil)
		})

		for _, change := range []struct {
			method, route string
			body          any
		}{
			{http.MethodPost, "/exec", harness.Object{"command": "true"}},
			{http.MethodPost, "/exec", harness.Object{"command": "true", "transactional": true}},
			{http.MethodPost, "/processes", harness.Object{"command": "true"}},
			{http.MethodPost, "/terminals", nil},
			{http.MethodPut, "/files?path=other", []byte("x")},
			{http.MethodDelete, "/files?path=began", nil},
			{http.MethodPost, "/files/mkdir", harness.Object{"path": "other"}},
			{http.MethodPost, "/files/move", harness.Object{"source": "began", "destination": "other"}},
			{http.MethodPost, "/pause", nil},
			{http.MethodPost, "/snapshots", nil},
			{http.MethodPost, "/forks", nil},
			{http.MethodPost, "/rollback", harness.Object{"snapshot": snapshot.ID}},
		} {
			sandbox.Call(t, change.method, change.route, change.body).Problem(t, http.StatusConflict, "transaction_in_progress")
		}

		// Its timeout cannot pause it either, and does not delete it instead.
		sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 1}).Expect(t, http.StatusOK)
		harness.Eventually(t, func() error {
			if now := sandbox.Get(t); now.State != "running" || !strings.Contains(now.Reason, "transaction") {
				return fmt.Errorf("the sandbox is %s (%s)", now.State, now.Reason)
			}
			return nil
		})
		sandbox.Delete(t)
		interrupted := <-answer
		require.NotNil(t, interrupted)
		interrupted.Problem(t, http.StatusConflict, "interrupted")
	})
}

func TestRollbackOfATransactionUndoesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).NewTenant(t).Create(t, harness.Object{"runtime": runtime})
		var acknowledged []string
		upload := func() {
			name := fmt.Sprintf("%06d", len(acknowledged))
			if response := sandbox.Call(t, http.MethodPut, "/files?path=uploads/"+name, []byte(name)); response.Status == http.StatusNoContent {
				acknowledged = append(acknowledged, name)
			} else {
				response.Problem(t, http.StatusConflict, "transaction_in_progress")
			}
		}
		for undone := 0; undone < 3; {
			upload()
			answer := sendUnawaited(sandbox.Client, http.MethodPost, sandbox.Path("/exec"),
				harness.Object{"command": "rm -r uploads; false", "transactional": true})
			for len(answer) == 0 {
				upload()
			}
			response := <-answer
			require.NotNil(t, response)
			if response.Status != http.StatusOK {
				response.Problem(t, http.StatusConflict, "sandbox_busy") // An upload was slow.
				continue
			}
			undone++
		}
		assert.Equal(t, acknowledged, strings.Fields(sandbox.Run(t, "ls uploads")))
	})
}
