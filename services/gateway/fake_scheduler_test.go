package gateway_test

import (
	"context"
	"net/http"
	"sync"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// interceptor lets a test stand in front of a fake.
type interceptor struct {
	mutex sync.Mutex
	hook  func(http.ResponseWriter, *http.Request, http.Handler)
}

func (i *interceptor) intercept(hook func(w http.ResponseWriter, r *http.Request, fake http.Handler)) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.hook = hook
}

func (i *interceptor) refuse(code problem.Code, detail string) {
	i.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		problem.Write(w, r, &problem.Error{Code: code, Detail: detail})
	})
}

func (i *interceptor) wrap(fake http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.mutex.Lock()
		hook := i.hook
		i.mutex.Unlock()
		if hook == nil {
			fake.ServeHTTP(w, r)
			return
		}
		hook(w, r, fake)
	})
}

// fakeScheduler makes every change at once. It never checks the tenant, so only the gateway can keep tenants apart.
type fakeScheduler struct {
	interceptor
	f       *fixture
	address string
}

type done = schedulerv1.Done

func newFakeScheduler(f *fixture) *fakeScheduler {
	s := &fakeScheduler{f: f}
	handler := http.NewServeMux()
	handler.Handle(schedulerv1.NewLifecycleServiceHandler(s, rpc.Options()))
	handler.Handle(schedulerv1.NewHostAdminServiceHandler(s, rpc.Options()))
	handler.Handle(schedulerv1.NewVolumeServiceHandler(s, rpc.Options()))
	s.address, _ = f.serveRPC(rpc.Peer{Role: rpc.Scheduler}, s.wrap(handler))
	return s
}

func (s *fakeScheduler) insert(caller *schedulerv1.Caller, id, parent string, autoResume bool, labels map[string]string) {
	s.f.sql(`INSERT INTO sandboxes (id, tenant_id, created_by, parent_id, auto_resume, labels, host_id, state, reserved,
			template, template_digest, runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib,
			timeout_seconds, idle_timeout_seconds, on_timeout, env)
		VALUES ($1, $2, $3, nullif($4, ''), $5, coalesce($6::jsonb, '{}'), $7, 'creating', false,
			'base', '', 'gvisor', 'userspace-kernel', '{}', '{}', 1, 512, 4096, 900, 0, 'delete', '{}')
		ON CONFLICT DO NOTHING`, id, caller.TenantId, caller.Actor, parent, autoResume, labels, hostID)
	s.settle(id, "running")
}

// settle moves a sandbox to a state under a new epoch, on its host and in its row.
func (s *fakeScheduler) settle(id, state string) {
	s.f.sql(`UPDATE sandboxes SET state = $2, epoch = $3 WHERE id = $1 AND (epoch < $3 OR state = 'creating')`,
		id, state, s.f.agent.place(id, state))
}

func (s *fakeScheduler) Create(_ context.Context, request *schedulerv1.CreateRequest) (*done, error) {
	s.insert(request.Caller, request.SandboxId, "", request.AutoResume, request.Labels)
	return &done{}, nil
}

func (s *fakeScheduler) Fork(_ context.Context, request *schedulerv1.ForkRequest) (*done, error) {
	for _, id := range request.ChildIds {
		s.insert(request.Caller, id, request.SandboxId, false, request.Labels.GetValues())
	}
	return &done{}, nil
}

func (s *fakeScheduler) Update(_ context.Context, request *schedulerv1.UpdateRequest) (*done, error) {
	s.f.sql(`UPDATE sandboxes SET timeout_seconds = coalesce($2, timeout_seconds),
		labels = CASE WHEN $3 THEN coalesce($4::jsonb, '{}') ELSE labels END WHERE id = $1`,
		request.SandboxId, request.TimeoutSeconds, request.Labels != nil, request.Labels.GetValues())
	return &done{}, nil
}

func (s *fakeScheduler) Delete(_ context.Context, request *schedulerv1.DeleteRequest) (*done, error) {
	s.settle(request.SandboxId, "deleted")
	return &done{}, nil
}

func (s *fakeScheduler) Pause(_ context.Context, request *schedulerv1.PauseRequest) (*done, error) {
	s.settle(request.SandboxId, "paused")
	return &done{}, nil
}

func (s *fakeScheduler) Resume(_ context.Context, request *schedulerv1.ResumeRequest) (*done, error) {
	s.settle(request.SandboxId, "running")
	return &done{}, nil
}

func (s *fakeScheduler) Rollback(_ context.Context, request *schedulerv1.RollbackRequest) (*done, error) {
	s.settle(request.SandboxId, "running")
	return &done{}, nil
}

func (s *fakeScheduler) Snapshot(_ context.Context, request *schedulerv1.SnapshotRequest) (*done, error) {
	s.f.sql(`INSERT INTO snapshots (id, name, kind, stopped_micros, state, tenant_id, host_id, sandbox_id, template,
			template_digest, runtime, vcpus, memory_mib, disk_mib, env, created_by)
		SELECT $1, $2, CASE WHEN $3 THEN 'disk' ELSE 'full' END, 1500, 'ready', tenant_id, host_id, id, template,
			template_digest, runtime, vcpus, memory_mib, disk_mib, env, created_by
		FROM sandboxes WHERE id = $4 ON CONFLICT DO NOTHING`,
		request.SnapshotId, request.Name, request.DiskOnly, request.SandboxId)
	return &done{}, nil
}

func (s *fakeScheduler) DeleteSnapshot(_ context.Context, request *schedulerv1.DeleteSnapshotRequest) (*done, error) {
	s.f.sql(`UPDATE snapshots SET state = 'deleted' WHERE id = $1`, request.SnapshotId)
	return &done{}, nil
}
