package gateway_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// fakeAgent admits requests as an agent does, to one guest whose every command is cat and whose processes all give
// the same output.
type fakeAgent struct {
	guestv1.UnimplementedProcessServiceHandler
	interceptor
	address string
	stop    func()

	state      sync.Mutex
	placements map[string]placement
	remembered map[string]bool
	runs       int
	files      map[string][]byte
	// output is replayed in full, one message for each step of the offset. A stream with no exit then hangs.
	output []*guestv1.OutputResponse
}

type placement struct {
	state string
	epoch int
}

func newFakeAgent(f *fixture) *fakeAgent {
	a := &fakeAgent{placements: map[string]placement{}, remembered: map[string]bool{}, files: map[string][]byte{}}
	a.listen(f)
	return a
}

func (a *fakeAgent) listen(f *fixture) {
	guest := http.NewServeMux()
	guest.Handle(guestv1.NewProcessServiceHandler(a, rpc.Options()))
	guest.Handle(agentv1.NewTransactionServiceHandler(a, rpc.Options()))
	guest.HandleFunc(guestlink.FilePath, a.serveFile)
	guest.HandleFunc(guestlink.TunnelPath, serveTunnel)
	a.address, a.stop = f.serveRPC(rpc.Peer{Role: rpc.Agent, HostID: hostID},
		a.wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := a.admit(r); err != nil {
				problem.Write(w, r, err)
				return
			}
			guest.ServeHTTP(w, r)
		})))
}

func (a *fakeAgent) place(id, state string) (epoch int) {
	a.state.Lock()
	defer a.state.Unlock()
	a.placements[id] = placement{state, a.placements[id].epoch + 1}
	return a.placements[id].epoch
}

func (a *fakeAgent) admit(r *http.Request) error {
	a.state.Lock()
	defer a.state.Unlock()
	switch placed := a.placements[r.Header.Get(guestlink.SandboxHeader)]; {
	case r.Header.Get(guestlink.ActorHeader) == "":
		return problem.New(problem.Internal, "no actor")
	case placed.state == "" || placed.state == "deleted":
		return problem.New(problem.NotFound, "unknown")
	case r.Header.Get(guestlink.EpochHeader) != strconv.Itoa(placed.epoch):
		return problem.New(problem.StaleEpoch, "stale")
	case placed.state == "paused":
		return problem.New(problem.SandboxPaused, "paused")
	case placed.state != "running":
		return problem.New(problem.WrongState, "not running")
	}
	return nil
}

func (a *fakeAgent) commandsRun() int {
	a.state.Lock()
	defer a.state.Unlock()
	return a.runs
}

func (a *fakeAgent) Exec(_ context.Context, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
	a.state.Lock()
	defer a.state.Unlock()
	if !a.remembered[request.Id] {
		a.runs++
	}
	a.remembered[request.Id] = request.Remember
	kept := min(len(request.Stdin), int(request.MaxOutputBytes))
	return &guestv1.ExecResponse{
		Exit:   &guestv1.Exit{DurationMs: request.Command.TimeoutMs},
		Stdout: request.Stdin[:kept], Truncated: kept < len(request.Stdin),
	}, nil
}

func (a *fakeAgent) Transact(ctx context.Context, request *agentv1.TransactRequest) (*agentv1.TransactResponse, error) {
	result, err := a.Exec(ctx, request.Exec)
	return &agentv1.TransactResponse{Exec: result, RolledBack: request.DryRun}, err
}

func (a *fakeAgent) setOutput(events ...*guestv1.OutputResponse) {
	a.state.Lock()
	defer a.state.Unlock()
	for i, event := range events {
		event.Cursor = &guestv1.Cursor{Generation: 1, Offset: uint64(i + 1)}
	}
	a.output = events
}

func (a *fakeAgent) Output(ctx context.Context, request *guestv1.OutputRequest, stream *connect.ServerStream[guestv1.OutputResponse]) error {
	a.state.Lock()
	events := a.output[request.Cursor.GetOffset():]
	a.state.Unlock()
	err := stream.Send(&guestv1.OutputResponse{Cursor: &guestv1.Cursor{Generation: 1, Offset: request.Cursor.GetOffset()}})
	for _, event := range events {
		if err = stream.Send(event); err != nil || event.GetExit() != nil {
			return err
		}
	}
	if request.Follow {
		<-ctx.Done()
	}
	return err
}

func (a *fakeAgent) serveFile(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Query().Get("path")
	uploaded, err := io.ReadAll(r.Body)
	a.state.Lock()
	defer a.state.Unlock()
	switch {
	case err != nil:
		problem.Write(w, r, problem.New(problem.InvalidRequest, "cut short"))
	case r.Method == http.MethodPut:
		a.files[path] = uploaded
		w.WriteHeader(http.StatusNoContent)
	case a.files[path] == nil:
		problem.Write(w, r, problem.New(problem.FileNotFound, "no such file"))
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(a.files[path]))
	}
}
