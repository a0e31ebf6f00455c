package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type attachment struct {
	t      *testing.T
	ctx    context.Context
	socket *websocket.Conn
	screen string
}

func attachTo(t *testing.T, sandbox *harness.Sandbox, suffix string) *attachment {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	socket, _, err := websocket.Dial(ctx, sandbox.Client.URL+sandbox.Path(suffix), &websocket.DialOptions{
		HTTPClient: harness.HTTP, HTTPHeader: http.Header{"Authorization": {"Bearer " + sandbox.Client.Key}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(1 << 20)
	return &attachment{t: t, ctx: ctx, socket: socket}
}

func (a *attachment) send(kind websocket.MessageType, text string) {
	require.NoError(a.t, a.socket.Write(a.ctx, kind, []byte(text)))
}

// until reads up to the first event that is no cursor, or the first cursor after text has shown.
func (a *attachment) until(text string) streamEvent {
	a.t.Helper()
	for {
		kind, data, err := a.socket.Read(a.ctx)
		require.NoError(a.t, err, "waiting for %q in %q", text, a.screen)
		if kind == websocket.MessageBinary {
			a.screen += string(data)
			continue
		}
		var event streamEvent
		require.NoError(a.t, json.Unmarshal(data, &event))
		if event.Type != "cursor" || strings.Contains(a.screen, text) {
			return event
		}
	}
}

func (a *attachment) untilEnd() streamEvent { return a.until("what never shows") }

func TestTerminal(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		sandbox := newSandbox(t, runtime)
		id := objectOf(t, sandbox.Call(t, http.MethodPost, "/terminals", nil), http.StatusCreated)["id"].(string)

		first := attachTo(t, sandbox, "/terminals/"+id)
		first.send(websocket.MessageBinary, "stty size\n")
		require.Equal(t, "cursor", first.until("24 80").Type)
		first.send(websocket.MessageText, `{"type": "resize", "cols": 132, "rows": 43}`)
		first.send(websocket.MessageBinary, "stty size\n")
		seen := first.until("43 132")
		require.NoError(t, first.socket.Close(websocket.StatusNormalClosure, ""))

		sandbox.Call(t, http.MethodPost, "/processes/"+id+"/stdin", harness.Object{"data": "echo missed-$((6 * 7))\n"}).
			Expect(t, http.StatusNoContent)
		second := attachTo(t, sandbox, "/terminals/"+id+"?cursor="+seen.Cursor)
		require.Equal(t, "cursor", second.until("missed-42").Type)
		assert.NotContains(t, second.screen, "43 132")

		second.send(websocket.MessageBinary, "sh -c 'echo busy-$((6 * 7)); exec sleep 9005'\n")
		second.until("busy-42")
		second.send(websocket.MessageBinary, "\x03")
		awaitNoProcess(t, sandbox, "sleep 9005")
		second.send(websocket.MessageBinary, "exit 5\n")
		end := second.untilEnd()
		assert.Equal(t, []any{"exit", 5}, []any{end.Type, end.Exit.ExitCode})
		_, _, err := second.socket.Read(second.ctx)
		assert.Equal(t, websocket.StatusNormalClosure, websocket.CloseStatus(err))
	})
}

func TestTerminalExplainsItsRefusals(t *testing.T) {
	sandbox := newSandbox(t, "gvisor")
	terminal := "/terminals/" + objectOf(t, sandbox.Call(t, http.MethodPost, "/terminals", `{"argv": ["cat"]}`), http.StatusCreated)["id"].(string)
	assert.Contains(t, sandbox.Call(t, http.MethodGet, terminal, nil).Problem(t, http.StatusBadRequest, "invalid_request").Detail, "WebSocket")
	sandbox.Call(t, http.MethodGet, "/terminals/nosuch", nil).Problem(t, http.StatusNotFound, "process_not_found")
	plain := strings.Replace(startInBackground(t, sandbox, harness.Object{"command": "true"}), "processes", "terminals", 1)
	sandbox.Call(t, http.MethodGet, plain, nil).Problem(t, http.StatusConflict, "wrong_state")

	confused := attachTo(t, sandbox, terminal)
	confused.send(websocket.MessageText, `{"type": "resize", "cols": 0, "rows": 24}`)
	assert.Contains(t, confused.untilEnd().Error.Detail, "cols")

	// The terminal has outlived that client's fault.
	last := attachTo(t, sandbox, terminal)
	last.send(websocket.MessageBinary, "hello\n")
	require.Equal(t, "cursor", last.until("hello").Type)
	sandbox.Delete(t)
	assert.Equal(t, "error", last.untilEnd().Type)
}
