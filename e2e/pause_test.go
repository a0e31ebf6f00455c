package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestFivePausesKeepEveryWrite(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, nil)
		require.True(t, runsOnHost(t, sandbox.ID))
		for i := range 5 {
			sandbox.Call(t, http.MethodPut, fmt.Sprintf("/files?path=file%d", i), fmt.Appendf(nil, "%d", i)).Expect(t, http.StatusNoContent)
			sandbox.Pause(t, nil)
			if i == 0 {
				assert.False(t, runsOnHost(t, sandbox.ID), "a paused sandbox holds no CPU or memory")
				assert.Nil(t, sandbox.Get(t).ExpiresAt)
				sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "true"}).Problem(t, http.StatusConflict, "sandbox_paused")
			}
			sandbox.Resume(t, nil)
		}
		assert.Equal(t, "01234", sandbox.Run(t, "cat file?"))
		requireNotebook(t, sandbox, "a")
	})
}

func TestPausedSandboxCanStartFromItsDiskAlone(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, nil)
		sandbox.Pause(t, nil)
		sandbox.Resume(t, harness.Object{"memory": false})
		requireNotebookOnDiskAlone(t, sandbox, "a")

		sandbox.Run(t, "rm ask answer")
		startNotebook(t, sandbox)
		sandbox.Pause(t, harness.Object{"memory": false})
		sandbox.Resume(t, nil)
		requireNotebookOnDiskAlone(t, sandbox, "aa")
	})
}

func TestResumeBringsBackTerminalsAndUnreadOutput(t *testing.T) {
	t.Parallel()
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).NewTenant(t).Create(t, harness.Object{"runtime": runtime})
		start := func(route string, request harness.Object) string {
			var process struct{ ID string }
			sandbox.Call(t, http.MethodPost, route, request).Expect(t, http.StatusCreated).Decode(t, &process)
			return "/processes/" + process.ID
		}
		typeInto := func(process, text string) {
			sandbox.Call(t, http.MethodPost, process+"/stdin", harness.Object{"data": text}).Expect(t, http.StatusNoContent)
		}
		printer := start("/processes", harness.Object{
			"command": `echo read; read _; echo unread; touch printed; read _; printf %08192d 0; echo END`, "open_stdin": true,
		})
		terminal := start("/terminals", harness.Object{"argv": []string{"sh"}, "cols": 101, "rows": 31})
		typeInto(terminal, "kept=6; touch typed\n")
		_, cursor := followUntil(t, sandbox, printer+"/output", "read\n")
		typeInto(printer, "\n")
		sandbox.Run(t, "until [ -e printed ] && [ -e typed ]; do sleep 0.05; done")

		sandbox.Pause(t, nil)
		sandbox.Resume(t, nil)
		typeInto(printer, "\n")
		later, _ := followUntil(t, sandbox, printer+"/output?cursor="+cursor, "END\n")
		assert.Equal(t, "unread\n"+strings.Repeat("0", 8192)+"END\n", later)
		typeInto(terminal, "echo $((kept * 7)) $(stty size)\n")
		followUntil(t, sandbox, terminal+"/output", "42 31 101")
	})
}

// followUntil reads an output stream, which must have no gaps, until the marker has come.
func followUntil(t *testing.T, sandbox *harness.Sandbox, route, marker string) (output, cursor string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	response, err := sandbox.Client.Open(ctx, http.MethodGet, sandbox.Path(route), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		require.Failf(t, "no stream", "%s", body)
	}
	for events := json.NewDecoder(response.Body); !strings.Contains(output, marker); {
		var event struct{ Type, Cursor, Data string }
		require.NoError(t, events.Decode(&event), "after %q", output)
		require.Contains(t, []string{"stdout", "keepalive"}, event.Type, "after %q", output)
		output, cursor = output+event.Data, event.Cursor
	}
	return output, cursor
}

func TestTimeoutPausesAndTheNextRequestResumes(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := openNotebook(t, runtime, harness.Object{"on_timeout": "pause", "auto_resume": true})
		expire := func() {
			sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 1}).Expect(t, http.StatusOK)
			assert.Contains(t, sandbox.AwaitState(t, "paused").Reason, "timeout")
			sandbox.Call(t, http.MethodPatch, "", harness.Object{"timeout_seconds": 900}).Expect(t, http.StatusOK)
		}
		jot(t, sandbox, "b")
		expire()
		requireNotebook(t, sandbox, "ab")

		sandbox.Call(t, http.MethodPut, "/files?path=last", []byte("words")).Expect(t, http.StatusNoContent)
		expire()
		assert.Equal(t, "words", string(sandbox.Call(t, http.MethodGet, "/files?path=last", nil).Expect(t, http.StatusOK).Body))
		resumed := sandbox.Get(t)
		assert.Equal(t, []string{"running", ""}, []string{resumed.State, resumed.Reason})
	})
}

func TestIdleSandboxIsPausedButABusyOneIsNot(t *testing.T) {
	t.Parallel()
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := harness.Shared(t).NewTenant(t).Create(t, harness.Object{
			"runtime": runtime, "idle_timeout_seconds": 5, "on_timeout": "pause", "auto_resume": true,
		})
		sandbox.Run(t, "sleep 8; echo written >last")
		assert.Contains(t, sandbox.AwaitState(t, "paused").Reason, "idle")
		assert.Equal(t, "written\n", sandbox.Run(t, "cat last"))
	})
}
