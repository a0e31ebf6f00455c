package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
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

// drive sets about settling the change that the row shows. The flight fails only if that could not be done; how the
// change ended is for outcome to say.
func (s *Scheduler) drive(ctx context.Context, box db.Sandbox) <-chan singleflight.Result {
	if box.State == db.Creating && box.ForkID != nil {
		return s.driveFork(ctx, *box.ForkID)
	}
	return s.flights.start(ctx, fmt.Sprintf("sandbox/%s/%d", box.ID, box.Epoch), func(ctx context.Context) error {
		ctx, end := telemetry.Span(ctx, "settle sandbox", telemetry.SandboxID(box.ID))
		err := s.persist(ctx, "sandbox "+box.ID, func() error { return s.settle(ctx, box.ID, box.Epoch) })
		end(err)
		return err
	})
}

// finish waits for the row's change to end, and returns its problem if it had one.
func (s *Scheduler) finish(ctx context.Context, box db.Sandbox) error {
	if err := await(ctx, s.drive(ctx, box)); err != nil {
		return err
	}
	return s.outcome(ctx, box.ID, box.Epoch)
}

// outcome returns the problem of a change that is over, whoever settled it and whatever has happened since.
func (s *Scheduler) outcome(ctx context.Context, objectID string, epoch int64) error {
	failure, err := s.queries.GetFailure(ctx, objectID, epoch)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return &problem.Error{Code: problem.Code(failure.Code), Detail: failure.Detail, Quota: failure.Quota}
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
		if time.Now().After(giveUp) || !sleep(ctx, delay) {
			slog.WarnContext(ctx, "a change is left to repair", "of", subject, "error", err)
			return problem.New(problem.Unavailable,
				"the host of %s does not answer; the change is recorded, and will be finished when it does", subject)
		}
	}
}

// sleep reports whether ctx lasted for the delay.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// settle asks the host for the change of one epoch and writes the answer, unless that change is already over.
func (s *Scheduler) settle(ctx context.Context, id string, epoch int64) error {
	row, err := s.queries.GetSandbox(ctx, id)
	box := row.Sandbox
	if err != nil || box.Epoch != epoch || !box.State.Transitional() {
		return err
	}
	rules, err := s.policyToStart(ctx, row)
	if err != nil {
		return err
	}
	status, err := ask(ctx, s.agent(box.HostID, row.Address), box, rules)
	if err != nil {
		return err
	}
	state, known := hostStates[status.GetState()]
	failure := problemOf(status.GetProblem())
	if !known || failure.Code == problem.StaleEpoch || (box.State == db.Deleting && state != db.Deleted) {
		return fmt.Errorf("the host's answer settles nothing: %v", status)
	}
	if failure.Code == "" && state != goals[box.State] {
		failure = *problem.New(problem.WrongState, "sandbox %s is %s on its host", id, state)
	}
	if failure.Code == problem.QuotaExceeded {
		storage, err := s.queries.GetStorageQuota(ctx, box.TenantID)
		if err != nil {
			return err
		}
		failure = *quota.Exceeded(problem.Quota{
			Name: quota.Storage, Limit: storage.LimitMib, Used: quota.MiB(storage.UsedStorageBytes),
			Requested: quota.MiB(int64(status.GetProblem().GetNeededBytes())),
		})
	}
	_, err = s.queries.SettleSandbox(ctx, db.SettleSandboxParams{
		ID: id, Epoch: epoch, FromState: box.State, StoredBytes: int64(status.GetStoredBytes()),
		State: string(state), Reason: reasonAfter(box, state, failure.Detail),
		ProblemCode: string(failure.Code), ProblemDetail: failure.Detail, ProblemQuota: failure.Quota,
	})
	return err
}

// ask makes the call that a transitional row stands for.
func ask(ctx context.Context, agent agentv1.HostServiceClient, box db.Sandbox, rules *agentv1.Policy) (*agentv1.Status, error) {
	id, epoch, diskOnly := box.ID, uint64(box.Epoch), box.PendingDiskOnly
	var snapshotID string
	if box.PendingSnapshotID != nil {
		snapshotID = *box.PendingSnapshotID
	}
	switch box.State {
	case db.Creating:
		return agent.Start(ctx, &agentv1.StartRequest{
			SandboxId: id, Epoch: epoch, SnapshotId: snapshotID, DiskOnly: diskOnly,
			Spec: &agentv1.Spec{
				Runtime:            box.Runtime,
				TemplateDigest:     box.TemplateDigest,
				Vcpus:              uint32(box.Vcpus),
				MemoryMib:          uint32(box.MemoryMiB),
				DiskMib:            uint32(box.DiskMiB),
				Env:                box.Env,
				IdleTimeoutSeconds: uint32(box.IdleTimeoutSeconds),
				ForBuild:           box.Template == "",
				Policy:             rules,
			},
		})
	case db.Pausing:
		request := &agentv1.PauseRequest{SandboxId: id, Epoch: epoch, DiskOnly: diskOnly}
		if box.PendingRoomBytes != nil {
			request.RoomBytes = uint64(*box.PendingRoomBytes)
		}
		return agent.Pause(ctx, request)
	case db.Resuming:
		return agent.Resume(ctx, &agentv1.ResumeRequest{SandboxId: id, Epoch: epoch, DiskOnly: diskOnly, Policy: rules})
	case db.RollingBack:
		return agent.Rollback(ctx, &agentv1.RollbackRequest{
			SandboxId: id, Epoch: epoch, SnapshotId: snapshotID, DiskOnly: diskOnly, Policy: rules,
		})
	case db.Deleting:
		return agent.Delete(ctx, &agentv1.DeleteRequest{SandboxId: id, Epoch: epoch})
	default:
		return nil, fmt.Errorf("no call goes with the state %s", box.State)
	}
}

// reasonAfter explains the state in which a change ended. While it is under way, the row's reason says why it was
// begun, or why the sandbox is paused.
func reasonAfter(box db.Sandbox, state db.State, failure string) string {
	wasRunning := box.ExpiresAt.Valid
	switch {
	case state == db.Running && box.State == db.Pausing && box.Reason != "":
		return box.Reason + ", but it could not be paused: " + failure
	case state == db.Running:
		return ""
	case failure == "", state == db.Paused && !wasRunning:
		return box.Reason
	default:
		return failure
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
	text = text[:min(len(text), maxDetailBytes)]
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
