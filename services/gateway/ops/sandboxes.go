package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// CreateSandbox makes a sandbox and waits until it runs. It fills in the request's caller and id.
func (s *Service) CreateSandbox(ctx context.Context, who auth.Principal, seed Seed, request *schedulerv1.CreateRequest) (db.Sandbox, error) {
	if err := who.Require(auth.SandboxesWrite); err != nil {
		return db.Sandbox{}, err
	}
	switch {
	case who.Sandboxes != nil:
		return db.Sandbox{}, errOutsideLimit
	case request.SnapshotId != "" && request.Template != "":
		return db.Sandbox{}, problem.New(problem.InvalidRequest, "template and snapshot exclude each other; give only one")
	case request.SnapshotId == "" && request.DiskOnly:
		return db.Sandbox{}, problem.New(problem.InvalidRequest, "memory: false applies to a snapshot; give one, or leave memory out")
	}
	if err := requireMounting(who, request.Mounts...); err != nil {
		return db.Sandbox{}, err
	}
	request.Caller, request.SandboxId = callerOf(who), seed.id(0)
	if err := ask(ctx, s, s.scheduler.Create, request); err != nil {
		return db.Sandbox{}, s.noteSpent(ctx, seed, "", err)
	}
	return s.sandbox(ctx, who, request.SandboxId)
}

// GetSandbox returns a sandbox, even one that has ended.
func (s *Service) GetSandbox(ctx context.Context, who auth.Principal, id string) (db.Sandbox, error) {
	if err := who.Require(auth.SandboxesRead); err != nil {
		return db.Sandbox{}, err
	}
	return s.sandbox(ctx, who, id)
}

// SandboxFilter narrows a list. Its zero value passes every sandbox that is not deleted.
type SandboxFilter struct {
	State  string
	Labels map[string]string
}

// ListSandboxes lists sandboxes, newest first.
func (s *Service) ListSandboxes(ctx context.Context, who auth.Principal, filter SandboxFilter, page PageRequest) (Page[db.Sandbox], error) {
	if err := who.Require(auth.SandboxesRead); err != nil {
		return Page[db.Sandbox]{}, err
	}
	if filter.Labels == nil {
		filter.Labels = map[string]string{} // A nil map would be SQL's NULL, which matches nothing.
	}
	return newestFirst(ctx, page, func(before position) ([]db.Sandbox, error) {
		return s.queries.ListSandboxes(ctx, db.ListSandboxesParams{
			TenantID: who.TenantID, State: filter.State, Labels: filter.Labels, Within: who.Sandboxes,
			BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Sandbox) position { return position{row.CreatedAt, row.ID} })
}

// Settings are what can be changed on a sandbox, or differ in its forks. A zero field changes nothing.
type Settings struct {
	TimeoutSeconds uint32
	Labels         map[string]string
	Policy         policy.Change
}

func (s Settings) labels() *schedulerv1.Labels {
	if s.Labels == nil {
		return nil
	}
	return &schedulerv1.Labels{Values: s.Labels}
}

// UpdateSandbox changes a sandbox's settings.
func (s *Service) UpdateSandbox(ctx context.Context, who auth.Principal, id string, settings Settings) (db.Sandbox, error) {
	request := &schedulerv1.UpdateRequest{Caller: callerOf(who), SandboxId: id, Labels: settings.labels(), Policy: settings.Policy.Encode()}
	if request.Policy != nil {
		defer s.policies.forget(id)
	}
	if settings.TimeoutSeconds != 0 {
		request.TimeoutSeconds = &settings.TimeoutSeconds
	}
	return change(ctx, s, who, id, s.scheduler.Update, request)
}

// DeleteSandbox ends a sandbox, whatever its state.
func (s *Service) DeleteSandbox(ctx context.Context, who auth.Principal, id string) error {
	_, err := change(ctx, s, who, id, s.scheduler.Delete, &schedulerv1.DeleteRequest{Caller: callerOf(who), SandboxId: id})
	return err
}

// PauseSandbox saves a sandbox and stops it.
func (s *Service) PauseSandbox(ctx context.Context, who auth.Principal, id string, diskOnly bool) (db.Sandbox, error) {
	return change(ctx, s, who, id, s.scheduler.Pause,
		&schedulerv1.PauseRequest{Caller: callerOf(who), SandboxId: id, DiskOnly: diskOnly})
}

// ResumeSandbox starts a paused sandbox again.
func (s *Service) ResumeSandbox(ctx context.Context, who auth.Principal, id string, diskOnly bool) (db.Sandbox, error) {
	return change(ctx, s, who, id, s.scheduler.Resume,
		&schedulerv1.ResumeRequest{Caller: callerOf(who), SandboxId: id, DiskOnly: diskOnly})
}

// RollbackSandbox replaces a sandbox's contents with a snapshot's.
func (s *Service) RollbackSandbox(ctx context.Context, who auth.Principal, seed Seed, id, snapshotID string, diskOnly bool) (db.Sandbox, error) {
	if err := who.Require(auth.SandboxesWrite); err != nil {
		return db.Sandbox{}, err
	}
	if err := s.requireNoNewVolumes(ctx, who, id, snapshotID); err != nil {
		return db.Sandbox{}, err
	}
	if who.Sandboxes != nil { // The scheduler knows the snapshot's tenant, but not the caller's limit.
		if _, err := s.snapshot(ctx, who, snapshotID); err != nil {
			return db.Sandbox{}, err
		}
	}
	box, err := change(ctx, s, who, id, s.scheduler.Rollback,
		&schedulerv1.RollbackRequest{Caller: callerOf(who), SandboxId: id, SnapshotId: snapshotID, DiskOnly: diskOnly, RollbackId: seed.id(0)})
	return box, s.noteSpent(ctx, seed, id, err)
}

// ForkSandbox makes count children of a sandbox, or none.
func (s *Service) ForkSandbox(ctx context.Context, who auth.Principal, seed Seed, id string, count int, settings Settings) ([]db.Sandbox, error) {
	if err := s.requireChangeable(ctx, who, auth.SandboxesWrite, id); err != nil {
		return nil, err
	}
	if who.Sandboxes != nil {
		return nil, errOutsideLimit
	}
	request := &schedulerv1.ForkRequest{
		Caller: callerOf(who), SandboxId: id, TimeoutSeconds: settings.TimeoutSeconds, Labels: settings.labels(),
		Policy: settings.Policy.Encode(),
	}
	for n := range count {
		request.ChildIds = append(request.ChildIds, seed.id(n))
	}
	if err := ask(ctx, s, s.scheduler.Fork, request); err != nil {
		return nil, s.noteSpent(ctx, seed, "", err)
	}
	rows, err := s.readSandboxes(ctx, who, request.ChildIds...)
	children := make([]db.Sandbox, len(rows))
	for i, row := range rows {
		children[i] = row.Sandbox
	}
	return children, err
}

// change asks the scheduler for a change to one of the caller's sandboxes, and returns the sandbox afterwards.
func change[Request any](
	ctx context.Context, s *Service, who auth.Principal, id string,
	method func(context.Context, *Request) (*schedulerv1.Done, error), request *Request,
) (db.Sandbox, error) {
	if err := s.requireChangeable(ctx, who, auth.SandboxesWrite, id); err != nil {
		return db.Sandbox{}, err
	}
	if err := ask(ctx, s, method, request); err != nil {
		return db.Sandbox{}, err
	}
	return s.sandbox(ctx, who, id)
}

func (s *Service) requireSandbox(ctx context.Context, who auth.Principal, scope auth.Scope, id string) error {
	if err := who.Require(scope); err != nil {
		return err
	}
	_, err := s.sandbox(ctx, who, id)
	return err
}

func (s *Service) sandbox(ctx context.Context, who auth.Principal, id string) (db.Sandbox, error) {
	rows, err := s.readSandboxes(ctx, who, id)
	if err != nil {
		return db.Sandbox{}, err
	}
	return rows[0].Sandbox, nil
}

// readSandboxes returns a row for each id. It also refreshes their routes, so a first command needs no read.
func (s *Service) readSandboxes(ctx context.Context, who auth.Principal, ids ...string) ([]db.GetSandboxesRow, error) {
	rows, err := s.queries.GetSandboxes(ctx, db.GetSandboxesParams{TenantID: who.TenantID, Ids: ids})
	if err != nil {
		return nil, databaseError(ctx, err)
	}
	for i, id := range ids {
		if i == len(rows) || rows[i].Sandbox.ID != id || !who.Reaches(id) {
			return nil, notFound("sandbox", id)
		}
	}
	for _, row := range rows {
		if key := (routeKey{who.TenantID, row.Sandbox.ID}); row.Sandbox.State == "running" {
			s.routes.Add(key, routeOf(row))
		} else {
			s.routes.Remove(key)
		}
	}
	return rows, nil
}

var errOutsideLimit = problem.New(problem.Forbidden,
	"a new sandbox would be outside your token's limit; ask the token's maker to make it, and for a token that names it")

// RequireReach hides a sandbox that is outside the limit of the caller's token, as if it were another tenant's.
func RequireReach(who auth.Principal, sandboxID string) error {
	if !who.Reaches(sandboxID) {
		return notFound("sandbox", sandboxID)
	}
	return nil
}

func notFound(kind, id string) error {
	return problem.New(problem.NotFound, "there is no %s %s; check the id, and that your key or token reaches it", kind, id)
}
