package gateway_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

type cellMessage = guestv1.RunCellResponse

// scriptedKernel answers every cell with the same messages.
type scriptedKernel struct {
	guestv1.UnimplementedCodeServiceHandler
	messages []*cellMessage
}

func (k scriptedKernel) RunCell(_ context.Context, _ *guestv1.RunCellRequest, stream *connect.ServerStream[cellMessage]) error {
	for _, message := range append([]*cellMessage{{}}, k.messages...) {
		if err := stream.Send(message); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) kernelSays(messages ...*cellMessage) {
	_, handler := guestv1.NewCodeServiceHandler(scriptedKernel{messages: messages})
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { handler.ServeHTTP(w, r) })
}

func TestAGuestsCellIsHeldToItsLimits(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	shows := func(forms map[string]string) *cellMessage {
		return &cellMessage{Event: &guestv1.RunCellResponse_Result{Result: &guestv1.CellResult{Forms: forms}}}
	}
	ends := &cellMessage{Event: &guestv1.RunCellResponse_Outcome{Outcome: &guestv1.CellOutcome{
		DurationMs: 1 << 63, Error: &guestv1.CellError{Name: strings.Repeat("n", 5000), Traceback: "\x1b[31mred\x1b[0m" + strings.Repeat("t", 1<<20)},
	}}}
	for name, messages := range map[string][]*cellMessage{
		"no outcome":       {},
		"too much output":  {{Event: &guestv1.RunCellResponse_Stderr{Stderr: strings.Repeat("a", 1<<20+1)}}, ends},
		"too large":        {shows(map[string]string{"text/plain": strings.Repeat("a", 9<<20)}), ends},
		"too many results": append(slices.Repeat([]*cellMessage{shows(nil)}, 1001), ends),
		"nothing, often":   append(slices.Repeat([]*cellMessage{{}}, 1001), ends),
	} {
		f.kernelSays(messages...)
		assert.Contains(t, f.do("POST", sandbox+"/code", oneCell).problem(502, "runtime_failed"), "malformed", name)
		assert.Contains(t, f.do("POST", sandbox+"/code/stream", oneCell).expect(200).body, `"code":"runtime_failed"`, name)
	}

	f.kernelSays(shows(map[string]string{"text/plain": `"kept"`, "text/html": `[1]`, "image/png": `"not base64"`, "application/json": `},"x":{`}), ends)
	tamed := f.do("POST", sandbox+"/code", oneCell).expect(200)
	assert.Equal(t, []any{object{"main": false, "text": "kept", "extra": object{"text/html": []any{1.0}, "image/png": "not base64"}}}, tamed.object()["results"])
	assert.Equal(t, true, tamed.object()["truncated"])
	assert.Contains(t, tamed.body, `"traceback":"redttt`)
	assert.Less(t, len(tamed.body), 70_000)

	f.guestSays(&guestv1.CodeContext{Id: "../other"})
	f.do("POST", sandbox+"/code/contexts", "").problem(502, "runtime_failed")
}
