package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/runes"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	firstRetry     = 10 * time.Millisecond
	longestRetry   = 250 * time.Millisecond
	maxDetailBytes = 4096
)

var (
	hostStates = map[agentv1.State]db.State{
		agentv1.State_STATE_RUNNING: db.Running,
		agentv1.State_STATE_PAUSED:  db.Paused,
		agentv1.State_STATE_FAILED:  db.Failed,
		agentv1.State_STATE_DELETED: db.Deleted,
	}
	goals = map[db.State]db.State{
		db.Creating:    db.Running,
		db.Pausing:     db.Paused,
		db.Resuming:    db.Running,
		db.RollingBack: db.Running,
		db.Deleting:    db.Deleted,
	}
)

// goalOf returns the state in which the host should answer the call that a transitional row stands for.
func goalOf(box db.Sandbox) db.State {
	if box.State != db.Moving {
		return goals[box.State]
	}
	if box.PendingStep == stepResume {
		return db.Running
	}
	return db.Paused
}

// driver takes one change to its end, through as many epochs as that needs.
type driver struct {
	*Scheduler
	// unsentEpoch is an epoch that this driver began itself, and of which none of its calls can have reached the host.
	unsentEpoch int64
}

// drive sets about settling the change that the row shows. The flight fails only if that could not be done; how the
// change ended is for failureOf to say.
func (s *Scheduler) drive(ctx context.Context, box db.Sandbox) <-chan singleflight.Result {
	return (&driver{Scheduler: s}).start(ctx, box)
}

// finish waits for the end of a change that the caller has just begun, and returns its problem if it had one.
func (s *Scheduler) finish(ctx context.Context, begun db.Sandbox) error {
	return (&driver{Scheduler: s, unsentEpoch: begun.Epoch}).see(ctx, begun)
}

// see waits for the end of the row's change, and returns its problem if it had one.
func (d *driver) see(ctx context.Context, box db.Sandbox) error {
	if err := await(ctx, d.start(ctx, box)); err != nil {
		return err
	}
	return d.failureOf(ctx, box.ID, box.FirstEpoch())
}

func (d *driver) start(ctx context.Context, box db.Sandbox) <-chan singleflight.Result {
	if box.State == db.Creating && box.ForkID != nil {
		return d.driveFork(ctx, *box.ForkID)
	}
	return d.flights.start(ctx, fmt.Sprintf("sandbox/%s/%d", box.ID, box.FirstEpoch()), func(ctx context.Context) error {
		ctx, end := telemetry.Span(ctx, "settle sandbox", telemetry.SandboxID(box.ID))
		err := d.persist(ctx, "sandbox "+box.ID, func() error { return d.settle(ctx, box.ID, box.FirstEpoch()) })
		end(err)
		return err
	})
}

// persist repeats attempt until it succeeds, or has been failing for the configured patience: an agent, or Postgres,
// may be restarting.
func (s *Scheduler) persist(ctx context.Context, subject string, attempt func() error) error {
	var giveUp time.Time
	for delay := firstRetry; ; delay = min(2*delay, longestRetry) {
		err := attempt()
		if err == nil {
			return nil
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(s.config.Patience)
		}
		if time.Now().After(giveUp) || clock.Sleep(ctx, delay) != nil {
			slog.WarnContext(ctx, "a change is left to repair", "of", subject, "error", err)
			return stallOf(ctx, subject, err)
		}
	}
}

// stall says what holds up a change that is left to repair.
type stall string

const stalledByPauses stall = "pauses that are under way hold what is left of the quota " + quota.Storage

func (s stall) Error() string { return s.Unwrap().Error() }

func (s stall) Unwrap() error {
	return problem.New(problem.Unavailable, "%s; the change is recorded, and will be finished once that has passed", string(s))
}

func stallOf(ctx context.Context, subject string, err error) stall {
	if earlier, waited := errors.AsType[stall](err); waited {
		return earlier
	}
	_, shown := problem.As(err)
	_, called := errors.AsType[*connect.Error](err)
	_, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(quota.Explain(err), quota.ErrRoomHeld):
		return stalledByPauses
	case !shown && !called && (refused || problem.Is(database.ExplainOutage(ctx, err), problem.Unavailable)):
		return "the database is failing"
	default:
		return stall("the host of " + subject + " does not answer")
	}
}

// settle takes the change that began at an epoch from step to step, unless it is already over.
func (d *driver) settle(ctx context.Context, id string, firstEpoch int64) error {
	for over := false; !over; {
		row, err := d.queries.GetSandbox(ctx, id)
		switch box := row.Sandbox; {
		case err != nil || box.FirstEpoch() != firstEpoch || !box.State.Transitional():
			return err
		case d.doesWithoutHost(row):
			over, err = d.writeOff(ctx, row)
		case box.PendingStep == stepUpload:
			err = d.carry(ctx, row)
		default:
			over, err = d.askHost(ctx, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// askHost makes the call that the row stands for, acts on the answer, and reports whether the change is over.
//
// A start goes to another host only once this one has refused it, or if no call can have reached this one, since the
// sandbox would otherwise run twice. Only the driver that began an epoch can know that, so all others leave a mark.
func (d *driver) askHost(ctx context.Context, row db.GetSandboxRow) (over bool, err error) {
	box, agent := row.Sandbox, d.agent(row.Sandbox.HostID, row.Address)
	rules, err := d.policyToStart(ctx, row)
	if err != nil {
		return false, err
	}
	// Once the host may have been asked, the volumes have been opened.
	mounting := needsMounts(box) && !box.PendingAsked
	if mounting {
		err := d.openMounts(ctx, box)
		if failure, refused := problem.As(err); refused {
			return d.doWithoutMounts(ctx, row, *failure)
		} else if err != nil {
			return false, d.leaveSilentHost(ctx, row, err)
		}
	}
	if mounting || (box.State == db.Creating || portable(row)) && d.unsentEpoch != box.Epoch && !box.PendingAsked {
		if err := ping(ctx, agent); err != nil {
			return false, err
		}
		if marked, err := d.queries.NoteAsked(ctx, db.NoteAskedParams{ID: box.ID, Epoch: box.Epoch, State: box.State}); err != nil || marked == 0 {
			return false, err
		}
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	status, silence := ask(traced, agent, row, rules)
	if connected.Load() {
		d.unsentEpoch = 0
	}
	if silence == nil {
		return d.conclude(ctx, row, status)
	}
	return false, d.leaveSilentHost(ctx, row, silence)
}

// leaveSilentHost sends a change to another host if no call for it can have reached this one, and otherwise returns silence.
func (d *driver) leaveSilentHost(ctx context.Context, row db.GetSandboxRow, silence error) error {
	if box := row.Sandbox; d.unsentEpoch == box.Epoch {
		if sent, err := d.tryAnother(ctx, row, true, leg{failure: "the host that was to take it does not answer", unasked: true}); err != nil || sent {
			// Its heartbeat may be fresh, and would then draw more starts.
			d.startProbe(ctx, db.ListHostsToWatchRow{ID: box.HostID, Address: row.Address}, false)
			return err
		}
	}
	return silence
}

func (d *driver) conclude(ctx context.Context, row db.GetSandboxRow, status *agentv1.Status) (over bool, err error) {
	box := row.Sandbox
	state, known := hostStates[status.GetState()]
	result := outcome{state: state, failure: problemOf(status.GetProblem()), saved: savedOf(status)}
	if !known || result.failure.Code == problem.StaleEpoch || (box.State == db.Deleting && state != db.Deleted) {
		return false, fmt.Errorf("the host's answer settles nothing: %v", status)
	}
	if result.failure.Code == "" && state != goalOf(box) {
		result.failure = *problem.New(problem.WrongState, "sandbox %s is %s on its host", box.ID, state)
	}
	if state == db.Failed && box.StoredKey != "" {
		result.state, result.saved = db.Paused, saved{} // Nothing that it did since has been acknowledged.
	}
	switch failure := result.failure; {
	case box.PendingStep == stepPause && state == db.Paused:
		return false, d.queries.NoteMovePaused(ctx, db.NoteMovePausedParams{
			ID: box.ID, Epoch: box.Epoch, Bytes: result.saved.bytes, MemoryBuild: result.saved.memoryBuild,
		})
	case failure.Code == problem.QuotaExceeded:
		storage, err := d.queries.GetStorageQuota(ctx, box.TenantID)
		if err != nil {
			return false, err
		}
		result.failure = *quota.Exceeded(problem.Quota{
			Name: quota.Storage, Limit: storage.LimitMib, Used: quota.MiB(storage.UsedStorageBytes),
			Requested: quota.MiB(int64(status.GetProblem().GetNeededBytes())),
		})
	case failure.Code != "" && state != db.Running:
		hostsFault := slices.Contains(hostsFaults, failure.Code) && !status.GetProblem().GetOwnFault()
		if sent, err := d.tryAnother(ctx, row, hostsFault, leg{failure: failure.Detail}); err != nil || sent {
			return false, err
		}
	}
	return d.record(ctx, box, result)
}

// ask makes the call that a transitional row stands for.
func ask(ctx context.Context, agent agentv1.HostServiceClient, row db.GetSandboxRow, rules *agentv1.Policy) (*agentv1.Status, error) {
	box := row.Sandbox
	id, epoch, diskOnly := box.ID, uint64(box.Epoch), box.PendingDiskOnly
	var snapshotID string
	if box.PendingSnapshotID != nil {
		snapshotID = *box.PendingSnapshotID
	}
	switch {
	case box.State == db.Creating:
		return agent.Start(ctx, &agentv1.StartRequest{
			SandboxId: id, Epoch: epoch, SnapshotId: snapshotID, StoredKey: row.SnapshotKey, DiskOnly: diskOnly, Spec: specOf(box, rules),
		})
	case box.State == db.Pausing || box.PendingStep == stepPause:
		request := &agentv1.PauseRequest{SandboxId: id, Epoch: epoch, DiskOnly: diskOnly}
		if box.PendingRoomBytes != nil {
			request.RoomBytes = uint64(*box.PendingRoomBytes)
		}
		return agent.Pause(ctx, request)
	case box.State == db.Resuming || box.State == db.Moving:
		return agent.Resume(ctx, &agentv1.ResumeRequest{
			SandboxId: id, Epoch: epoch, DiskOnly: diskOnly, Policy: rules,
			StoredKey: box.StoredKey, Spec: specOf(box, nil), StayPaused: box.PendingStep == stepAdopt,
		})
	case box.State == db.RollingBack:
		return agent.Rollback(ctx, &agentv1.RollbackRequest{
			SandboxId: id, Epoch: epoch, SnapshotId: snapshotID, StoredKey: row.SnapshotKey, DiskOnly: diskOnly, Policy: rules,
		})
	case box.State == db.Deleting:
		return agent.Delete(ctx, &agentv1.DeleteRequest{SandboxId: id, Epoch: epoch})
	default:
		return nil, fmt.Errorf("no call goes with the state %s", box.State)
	}
}

func specOf(box db.Sandbox, rules *agentv1.Policy) *agentv1.Spec {
	return &agentv1.Spec{
		Runtime:            box.Runtime,
		TemplateDigest:     box.TemplateDigest,
		Vcpus:              uint32(box.Vcpus),
		MemoryMib:          uint32(box.MemoryMiB),
		DiskMib:            uint32(box.DiskMiB),
		Env:                box.Env,
		IdleTimeoutSeconds: uint32(box.IdleTimeoutSeconds),
		ForBuild:           box.Template == "",
		Policy:             rules,
		Mounts:             mountsForHost(box.Volumes),
	}
}

// problemOf returns a host's problem in a form that can be stored, with an empty code if there is none.
func problemOf(wire *agentv1.Problem) problem.Error {
	if wire == nil {
		return problem.Error{}
	}
	code := problem.Code(storable(wire.GetCode()))
	if code == "" {
		code = problem.RuntimeFailed
	}
	return problem.Error{Code: code, Detail: storable(wire.GetDetail())}
}

// storable bounds a host's text, which may quote a guest, and replaces what Postgres would refuse.
func storable(text string) string {
	return runes.Storable(text[:min(len(text), maxDetailBytes)])
}
