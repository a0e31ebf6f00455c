package scheduler

import (
	"context"
	"maps"
	"net/http"
	"path"
	"sync"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const pausedBytes, snapshotBytes = 3 << 20, 1 << 20

// A fault is what goes wrong with one call.
type fault struct {
	refuse      problem.Code // The work fails, which is a settled outcome.
	ownFault    bool         // And says that it would on any host.
	dropRequest bool         // The connection breaks before the work.
	dropAnswer  bool         // The connection breaks after it.
	before      *gate
	after       *gate
}

// A gate holds a call until it is opened or the caller goes away.
type gate struct{ reached, opened chan struct{} }

func newGate() *gate { return &gate{reached: make(chan struct{}), opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) pass(ctx context.Context) {
	if g == nil {
		return
	}
	close(g.reached)
	select {
	case <-g.opened:
	case <-ctx.Done():
	}
}

type fakeSandbox struct {
	state  agentv1.State
	epoch  uint64
	status *agentv1.Status // The answer for epoch.
	spec   *agentv1.Spec
	starts int
	pauses int
	// data stands for all that the sandbox holds, and key for the stored state that it is paused on.
	data int
	key  string
}

// fakeAgent is a host that keeps its sandboxes in memory, under the rules of HostService.
type fakeAgent struct {
	mutex     sync.Mutex
	sandboxes map[string]*fakeSandbox
	snapshots map[string]bool // Whether each has memory.
	discarded map[string]bool // The snapshots that it has been told to delete.
	volumes   map[string]*fakeVolume
	script    map[string][]fault
	otherwise func(method string) fault
	store     *fakeStore
	build     string // Of the memory that it saves.
}

type refusalKey struct{}

// next gives faults to the coming calls of a method, one each.
func (a *fakeAgent) next(method string, faults ...fault) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.script[method] = append(a.script[method], faults...)
}

// always decides the fault of calls that have none in the script. The agent is locked while pick runs.
func (a *fakeAgent) always(pick func(method string) fault) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.otherwise = pick
}

func (a *fakeAgent) goSilent() { a.always(func(string) fault { return fault{dropRequest: true} }) }
func (a *fakeAgent) recover()  { a.always(nil) }

func (a *fakeAgent) faultOf(method string) (f fault) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if queue := a.script[method]; len(queue) > 0 {
		f, a.script[method] = queue[0], queue[1:]
	} else if a.otherwise != nil {
		f = a.otherwise(method)
	}
	return f
}

func (a *fakeAgent) inject(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		f := a.faultOf(path.Base(request.Spec().Procedure))
		f.before.pass(ctx)
		if f.dropRequest {
			panic(http.ErrAbortHandler)
		}
		a.mutex.Lock()
		response, err := next(context.WithValue(context.WithoutCancel(ctx), refusalKey{}, f), request)
		a.mutex.Unlock()
		f.after.pass(ctx)
		if f.dropAnswer {
			panic(http.ErrAbortHandler)
		}
		return response, err
	}
}

func wireProblem(code problem.Code) *agentv1.Problem {
	return &agentv1.Problem{Code: string(code), Detail: "the host says " + string(code)}
}

// refusal returns the problem that the call is to fail with, if any.
func refusal(ctx context.Context) *agentv1.Problem {
	if f, _ := ctx.Value(refusalKey{}).(fault); f.refuse != "" {
		refused := wireProblem(f.refuse)
		refused.OwnFault = f.ownFault
		return refused
	}
	return nil
}

func (a *fakeAgent) sandbox(id string) fakeSandbox {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if box := a.sandboxes[id]; box != nil {
		return *box
	}
	return fakeSandbox{}
}

func (a *fakeAgent) state(id string) db.State { return hostStates[a.sandbox(id).state] }

func (a *fakeAgent) keptSnapshots() map[string]bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return maps.Clone(a.snapshots)
}

func (a *fakeAgent) wasToldToDelete(snapshotID string) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.discarded[snapshotID]
}

// crash fails a running sandbox, and returns the epoch to report.
func (a *fakeAgent) crash(id string) (uint64, bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	box := a.sandboxes[id]
	if box == nil || box.state != agentv1.State_STATE_RUNNING {
		return 0, false
	}
	box.state = agentv1.State_STATE_FAILED
	return box.epoch, true
}

// once does the work of an epoch once.
func (a *fakeAgent) once(id string, epoch uint64, work func(*fakeSandbox) *agentv1.Problem) (*agentv1.Status, error) {
	box := a.sandboxes[id]
	if box == nil {
		box = &fakeSandbox{state: agentv1.State_STATE_FAILED}
		a.sandboxes[id] = box
	}
	if epoch < box.epoch {
		return nil, problem.New(problem.StaleEpoch, "the epoch is %d", box.epoch)
	}
	if epoch > box.epoch {
		failure := work(box)
		box.epoch, box.status = epoch, &agentv1.Status{State: box.state, Problem: failure}
		if box.state == agentv1.State_STATE_PAUSED {
			box.status.StoredBytes, box.status.MemoryBuild, box.status.StoredKey = pausedBytes, a.build, box.key
		} else {
			box.key = ""
		}
	}
	return box.status, nil
}

// obstacle returns why a sandbox cannot be worked on, or a snapshot cannot be used.
func (a *fakeAgent) obstacle(ctx context.Context, box *fakeSandbox, snapshotID string) *agentv1.Problem {
	if box == nil || (box.epoch > 0 && box.state != agentv1.State_STATE_RUNNING && box.state != agentv1.State_STATE_PAUSED) {
		return wireProblem(problem.WrongState)
	}
	if _, kept := a.snapshots[snapshotID]; snapshotID != "" && !kept {
		return wireProblem(problem.SnapshotDamaged)
	}
	return refusal(ctx)
}

func (a *fakeAgent) moveTo(ctx context.Context, state agentv1.State, snapshotID string) func(*fakeSandbox) *agentv1.Problem {
	return func(box *fakeSandbox) *agentv1.Problem {
		failure := a.obstacle(ctx, box, snapshotID)
		if failure == nil && state == agentv1.State_STATE_RUNNING && a.lacksVolume(box) {
			return wireProblem(problem.WrongState)
		}
		if failure == nil {
			box.state = state
		}
		return failure
	}
}

func (a *fakeAgent) Ping(context.Context, *agentv1.PingRequest) (*agentv1.PingResponse, error) {
	return &agentv1.PingResponse{}, nil
}

func (a *fakeAgent) Start(ctx context.Context, r *agentv1.StartRequest) (*agentv1.Status, error) {
	return a.once(r.GetSandboxId(), r.GetEpoch(), func(box *fakeSandbox) *agentv1.Problem {
		box.spec = r.GetSpec()
		box.starts++
		if failure := a.fetchSnapshot(r.GetSnapshotId(), r.GetStoredKey()); failure != nil {
			return failure
		}
		return a.moveTo(ctx, agentv1.State_STATE_RUNNING, r.GetSnapshotId())(box)
	})
}

func (a *fakeAgent) Pause(ctx context.Context, r *agentv1.PauseRequest) (*agentv1.Status, error) {
	return a.once(r.GetSandboxId(), r.GetEpoch(), func(box *fakeSandbox) *agentv1.Problem {
		box.pauses++
		if room := r.GetRoomBytes(); room > 0 && room < pausedBytes {
			return &agentv1.Problem{Code: string(problem.QuotaExceeded), NeededBytes: pausedBytes}
		}
		return a.moveTo(ctx, agentv1.State_STATE_PAUSED, "")(box)
	})
}

func (a *fakeAgent) Resume(ctx context.Context, r *agentv1.ResumeRequest) (*agentv1.Status, error) {
	return a.once(r.GetSandboxId(), r.GetEpoch(), func(box *fakeSandbox) *agentv1.Problem {
		if key := r.GetStoredKey(); key != "" && key != box.key {
			box.state, box.spec, box.key, box.data = agentv1.State_STATE_PAUSED, r.GetSpec(), key, notFetched
		}
		if box.state != agentv1.State_STATE_PAUSED && box.epoch == 0 {
			return wireProblem(problem.RuntimeFailed)
		}
		if r.GetStayPaused() {
			return refusal(ctx)
		}
		if failure := a.fetch(box); failure != nil {
			return failure
		}
		return a.moveTo(ctx, agentv1.State_STATE_RUNNING, "")(box)
	})
}

func (a *fakeAgent) Rollback(ctx context.Context, r *agentv1.RollbackRequest) (*agentv1.Status, error) {
	return a.once(r.GetSandboxId(), r.GetEpoch(), func(box *fakeSandbox) *agentv1.Problem {
		if failure := a.fetchSnapshot(r.GetSnapshotId(), r.GetStoredKey()); failure != nil {
			return failure
		}
		return a.moveTo(ctx, agentv1.State_STATE_RUNNING, r.GetSnapshotId())(box)
	})
}

func (a *fakeAgent) Delete(_ context.Context, r *agentv1.DeleteRequest) (*agentv1.Status, error) {
	return a.once(r.GetSandboxId(), r.GetEpoch(), func(box *fakeSandbox) *agentv1.Problem {
		box.state = agentv1.State_STATE_DELETED
		return nil
	})
}

// Fork does not remember a failure, so a repeated call may succeed.
func (a *fakeAgent) Fork(ctx context.Context, r *agentv1.ForkRequest) (*agentv1.ForkResponse, error) {
	known := 0
	for _, id := range r.GetChildIds() {
		if child := a.sandboxes[id]; child != nil {
			if child.state == agentv1.State_STATE_DELETED {
				return &agentv1.ForkResponse{Problem: wireProblem(problem.Interrupted)}, nil
			}
			known++
		}
	}
	if known == len(r.GetChildIds()) {
		return &agentv1.ForkResponse{}, nil
	}
	parent := a.sandboxes[r.GetParentId()]
	if failure := a.obstacle(ctx, parent, ""); failure != nil {
		return &agentv1.ForkResponse{Problem: failure}, nil
	}
	if failure := a.fetch(parent); failure != nil {
		return &agentv1.ForkResponse{Problem: failure}, nil
	}
	for _, id := range r.GetChildIds() {
		a.sandboxes[id] = &fakeSandbox{state: agentv1.State_STATE_RUNNING, epoch: 1, spec: parent.spec, starts: 1, data: parent.data}
	}
	return &agentv1.ForkResponse{}, nil
}

func (a *fakeAgent) Snapshot(ctx context.Context, r *agentv1.SnapshotRequest) (*agentv1.SnapshotResponse, error) {
	if _, kept := a.snapshots[r.GetSnapshotId()]; !kept {
		if failure := a.obstacle(ctx, a.sandboxes[r.GetSandboxId()], ""); failure != nil {
			return &agentv1.SnapshotResponse{Problem: failure}, nil
		}
		a.snapshots[r.GetSnapshotId()] = !r.GetDiskOnly()
	}
	return &agentv1.SnapshotResponse{HasMemory: a.snapshots[r.GetSnapshotId()], SizeBytes: snapshotBytes, StoppedMicros: 70, MemoryBuild: a.build}, nil
}

func (a *fakeAgent) DeleteSnapshot(_ context.Context, r *agentv1.DeleteSnapshotRequest) (*agentv1.DeleteSnapshotResponse, error) {
	delete(a.snapshots, r.GetSnapshotId())
	a.discarded[r.GetSnapshotId()] = true
	return &agentv1.DeleteSnapshotResponse{}, nil
}
