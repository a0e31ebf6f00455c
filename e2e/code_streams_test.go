package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type cellEvent struct {
	Type, Cursor, Cell, Data string
	Result                   cellResult
	Outcome                  cellAnswer
	Error                    harness.Problem
}

type cellStream struct {
	events *json.Decoder
	leave  func()
}

func openCell(t *testing.T, sandbox *harness.Sandbox, request harness.Object, query string, headers ...string) cellStream {
	t.Helper()
	ctx, leave := context.WithTimeout(t.Context(), harness.Patience)
	response, err := sandbox.Client.Open(ctx, http.MethodPost, sandbox.Path("/code/stream"+query), request, headers...)
	t.Cleanup(leave)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	return cellStream{json.NewDecoder(response.Body), leave}
}

func (s cellStream) next(t *testing.T) (event cellEvent) {
	t.Helper()
	require.NoError(t, s.events.Decode(&event))
	return event
}

func (s cellStream) until(t *testing.T, kind string) cellEvent {
	t.Helper()
	for {
		event := s.next(t)
		if event.Type == kind {
			return event
		}
		require.NotContains(t, []string{"end", "error"}, event.Type, "%+v %+v", event, event.Outcome.Error)
	}
}

// story returns the events up to the end, with a mark wherever their type changes.
func (s cellStream) story(t *testing.T) (story string) {
	t.Helper()
	for last := ""; last != "end" && last != "error"; {
		if event := s.next(t); event.Type != "keepalive" {
			if event.Type != last {
				story += "<" + event.Type + ">"
			}
			story, last = story+event.Data+event.Result.Text, event.Type
		}
	}
	return story
}

// awaitGo is Python that waits for the file "go", and takes it away.
const awaitGo = "\nimport os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nos.remove('go')\n"

func TestStreamedCells(t *testing.T) {
	sandbox := newInterpreter(t, nil)

	t.Run("events come in order", func(t *testing.T) {
		const story = "<queued><started><stdout>a\n<stderr>b\n<stdout>c\n<result>1<end>"
		assert.Equal(t, story, openCell(t, sandbox, cellIn("python", "import sys; print('a'); print('b', file=sys.stderr); print('c'); 1"), "").story(t))
		assert.Equal(t, story, openCell(t, sandbox, cellIn("javascript", "console.log('a'); console.error('b'); console.log('c'); 1"), "").story(t))
	})
	t.Run("a caller who leaves can come back, and the cell runs once", func(t *testing.T) {
		evaluate(t, sandbox, "python", "runs = 0")
		request := cellIn("python", "runs += 1; sys.stdout.write('before')"+awaitGo+"print('after'); runs")
		first := openCell(t, sandbox, request, "", "Idempotency-Key", "once")
		seen := first.until(t, "stdout")
		assert.Equal(t, "before", seen.Data)
		first.leave()
		sandbox.Run(t, "touch go")
		assert.Equal(t, "<stdout>after\n<result>1<end>", openCell(t, sandbox, request, "?cursor="+seen.Cursor, "Idempotency-Key", "once").story(t))
		assert.Equal(t, "<queued><started><stdout>beforeafter\n<result>1<end>", openCell(t, sandbox, request, "", "Idempotency-Key", "once").story(t))

		sandbox.Call(t, http.MethodPost, "/code/stream?cursor="+seen.Cursor, request, "Idempotency-Key", "other").Problem(t, http.StatusConflict, "interrupted")
		sandbox.Call(t, http.MethodPost, "/code/stream?cursor="+seen.Cursor, request).Problem(t, http.StatusBadRequest, "invalid_request")
		for range 2 {
			assert.Equal(t, "2", postCell(t, sandbox, cellIn("python", "runs += 1; runs"), "Idempotency-Key", "plain").Results[0].Text)
		}
	})
	t.Run("cells queue, each context by itself", func(t *testing.T) {
		var streams []cellStream
		var ids []string
		for _, code := range []string{"order = []" + awaitGo, "order.append(1)", "order.append('withdrawn')", "order.append(2); order"} {
			streams = append(streams, openCell(t, sandbox, cellIn("python", code), ""))
			ids = append(ids, streams[len(streams)-1].until(t, "queued").Cell)
		}
		late := postCell(t, sandbox, harness.Object{"code": "order.append('late')", "timeout_seconds": 1})
		assert.Equal(t, []any{true, 0, "NotRun"}, []any{late.TimedOut, late.ExecutionCount, late.Error.Name})
		sandbox.Call(t, http.MethodPost, "/code/contexts/python/interrupt", harness.Object{"cell": ids[2]}).Expect(t, http.StatusNoContent)
		assert.Equal(t, "NotRun", streams[2].until(t, "end").Outcome.Error.Name)
		sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "true", "transactional": true}).Problem(t, http.StatusConflict, "sandbox_busy")
		evaluate(t, sandbox, "bash", "touch go")
		assert.Equal(t, "[1, 2]", streams[3].until(t, "result").Result.Text)
	})
	t.Run("an interrupt keeps the state", func(t *testing.T) {
		for i, step := range []struct{ context, code, check, failure string }{
			{"python", "kept = %d; print('on')\nwhile True: pass", "print(kept)", "KeyboardInterrupt"},
			{"python", "kept = %d; import asyncio; print('on'); await asyncio.sleep(987)", "print(kept)", "KeyboardInterrupt"},
			{"python", "kept = %d\n!echo on; sleep 987", "print(kept)", "KeyboardInterrupt"},
			{"javascript", "var kept = %d; console.log('on'); while (true);", "console.log(kept)", "Interrupted"},
			{"javascript", "var kept = %d; await new Promise((go) => setTimeout(go)); console.log('on'); while (true);", "console.log(kept)", "Interrupted"},
			{"bash", "kept=%d; spin() { while :; do :; done; }; echo on; spin; kept=lost", "echo $kept", "ExitStatus"},
		} {
			running := openCell(t, sandbox, cellIn(step.context, fmt.Sprintf(step.code, i)), "")
			running.until(t, "stdout")
			sandbox.Call(t, http.MethodPost, "/code/contexts/"+step.context+"/interrupt", nil).Expect(t, http.StatusNoContent)
			outcome := running.until(t, "end").Outcome
			require.NotNil(t, outcome.Error, step.code)
			assert.Equal(t, []any{true, step.failure}, []any{outcome.Interrupted, outcome.Error.Name}, step.code)
			assert.Equal(t, fmt.Sprintln(i), evaluate(t, sandbox, step.context, step.check), step.code)
		}
	})
	t.Run("so does a timeout, unless the cell will not stop", func(t *testing.T) {
		evaluate(t, sandbox, "python", "kept = 'yes'")
		stubborn := openCell(t, sandbox, harness.Object{"language": "bash", "code": "trap '' INT; sleep 987", "timeout_seconds": 1}, "")
		answer := postCell(t, sandbox, harness.Object{"code": "time.sleep(987)", "timeout_seconds": 1})
		assert.Equal(t, []any{true, false, "KeyboardInterrupt"}, []any{answer.TimedOut, answer.Interrupted, answer.Error.Name})
		assert.Equal(t, "'yes'", evaluate(t, sandbox, "python", "kept"))
		outcome := stubborn.until(t, "end").Outcome
		assert.Equal(t, []any{true, "KernelDied"}, []any{outcome.TimedOut, outcome.Error.Name})
	})
}
