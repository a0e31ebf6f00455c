package gateway_test

import (
	"context"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func init() {
	maps.Copy(walked, map[string]trial{
		"listHosts": {}, "getHost": {}, "removeHost": {}, "listHostSandboxes": {},
		"cordonHost": {}, "uncordonHost": {}, "drainHost": {}, "declareHostLost": {},
		"createJoinToken": {}, "listJoinTokens": {}, "revokeJoinToken": {},
	})
	objects["host"] = func(s *scene) string {
		id := ids.New()
		s.f.sql(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib) VALUES ($1, '', 1, 1, 1, 1, 1)`, id)
		return id
	}
	objects["join_token"] = func(s *scene) string {
		s.f.storeAuthority()
		return s.make(s.f.admin, "/v1/admin/join-tokens", "")
	}
}

func (f *fixture) storeAuthority() {
	f.sql(`INSERT INTO authority (certificate, private_key) VALUES ($1, $2) ON CONFLICT DO NOTHING`, f.authority.Certificate(), f.config.Ops.Keys.Seal(nil))
}

func (s *fakeScheduler) setHost(request *schedulerv1.HostRequest, assignments string) (*done, error) {
	s.f.sql(`UPDATE hosts SET `+assignments+` WHERE id = $1`, request.GetHostId())
	return &done{}, nil
}

func (s *fakeScheduler) CordonHost(_ context.Context, request *schedulerv1.HostRequest) (*done, error) {
	return s.setHost(request, "cordoned = true")
}

func (s *fakeScheduler) UncordonHost(_ context.Context, request *schedulerv1.HostRequest) (*done, error) {
	return s.setHost(request, "cordoned = false, draining = false")
}

func (s *fakeScheduler) DrainHost(_ context.Context, request *schedulerv1.HostRequest) (*done, error) {
	return s.setHost(request, "cordoned = true, draining = true")
}

func (s *fakeScheduler) DeclareHostLost(_ context.Context, request *schedulerv1.HostRequest) (*done, error) {
	return s.setHost(request, "cordoned = true, lost_at = now()")
}

func (s *fakeScheduler) RemoveHost(_ context.Context, request *schedulerv1.HostRequest) (*done, error) {
	return s.setHost(request, "lost_at = now(), removed_at = now()")
}

func TestAdminsFollowAHostToItsEnd(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Redis, config.Ops.RedisTimeout = testenv.Redis(t), patience })
	const host = "/v1/admin/hosts/" + hostID
	id, _ := f.sandbox("")
	f.sql(`UPDATE hosts SET labels = '{"zone": "a"}', version = '1.2'; UPDATE sandboxes SET reserved = true`)
	f.sql(`INSERT INTO host_runtimes VALUES ($1, 'gvisor', 'userspace-kernel', '{disk_snapshot}', 64)`, hostID)
	shown := f.admin.do("GET", host, "").expect(200).object()
	assert.Subset(t, shown, object{
		"state": "ready", "version": "1.2", "labels": object{"zone": "a"}, "reserved": object{"vcpus": 1.0, "memory_mib": 512.0},
		"runtimes": []any{object{"name": "gvisor", "isolation": "userspace-kernel", "capabilities": []any{"disk_snapshot"}}},
		"counts":   object{"running": 1.0, "paused": 0.0, "snapshots": 0.0, "only_here": 1.0},
	})
	assert.NotContains(t, shown, "load")
	assert.NotContains(t, shown, "drain")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, heartbeat.Send(t.Context(), f.config.Ops.Redis, hostID, heartbeat.Beat{AvailableMemoryMiB: 7, FreeDiskMiB: 8}))
		assert.Equal(c, []any{object{"available_memory_mib": 7.0, "free_disk_mib": 8.0}}, f.admin.do("GET", "/v1/admin/hosts", "").column("load"))
	}, patience, tick)
	assert.Equal(t, []any{f.tenantID}, f.admin.do("GET", host+"/sandboxes", "").column("tenant"))

	assert.Equal(t, "cordoned", f.admin.do("POST", host+"/cordon", "").text("state"))
	f.sql(`UPDATE sandboxes SET transfer_problem = 'no room'`)
	assert.Subset(t, f.admin.do("POST", host+"/drain", "").object(), object{"state": "draining", "drain": object{
		"remaining": 1.0, "blockers": []any{object{"kind": "sandbox", "id": id, "tenant": f.tenantID, "reason": "no room"}},
	}})
	f.sql(`UPDATE sandboxes SET state = 'paused', reserved = false, stored_key = 'k'`)
	assert.Subset(t, f.admin.do("GET", host, "").object(), object{"state": "drained", "drain": object{"remaining": 0.0, "blockers": []any{}}})
	assert.Equal(t, []any{false}, f.admin.do("GET", host+"/sandboxes", "").column("only_here"))
	assert.Equal(t, "ready", f.admin.do("POST", host+"/uncordon", "").text("state"))
	f.sql(`UPDATE hosts SET silent_since = now()`)
	assert.Equal(t, "unreachable", f.admin.do("GET", host, "").text("state"))
	f.sql(`UPDATE hosts SET accepting = false`)
	assert.Equal(t, "stopped", f.admin.do("GET", host, "").text("state"))

	f.scheduler.refuse(problem.WrongState, "drain it first")
	assert.Equal(t, "drain it first", f.admin.do("DELETE", host, "").problem(409, "wrong_state"))
	assert.Zero(t, f.count(`removed_hosts`))
	f.scheduler.intercept(nil)
	assert.Equal(t, "lost", f.admin.do("POST", host+"/lost", "").text("state"))
	f.admin.do("DELETE", host, "").expect(204)
	assert.Equal(t, 1, f.count(`removed_hosts`))
	f.admin.do("GET", host, "").problem(404, "not_found")
	f.admin.do("POST", host+"/uncordon", "").problem(404, "not_found")
	assert.Empty(t, f.admin.do("GET", "/v1/admin/hosts", "").column("id"))
}

func TestJoinTokensAreShownOnceAndEnd(t *testing.T) {
	f := newFixture(t)
	f.storeAuthority()
	const tokens = "/v1/admin/join-tokens"
	made := f.admin.do("POST", tokens, "", once, "k").expect(201)
	assert.Equal(t, made.body, f.admin.do("POST", tokens, "", once, "k").body)
	assert.Subset(t, made.object(), object{"state": "active", "uses": 1.0, "used": 0.0})
	token, err := membership.ParseToken(made.text("token"))
	require.NoError(t, err)
	assert.Equal(t, rpc.PinOf(f.authority.Certificate()), token.Pin)
	assert.Equal(t, 1, f.count(`join_tokens WHERE hash = $1 AND expires_at BETWEEN now() AND now() + '1 hour'`, token.Secret.Hash()))
	for _, table := range []string{"join_tokens", "audit_events", "idempotent_requests"} {
		assert.Zero(t, f.count(table+` r WHERE strpos(r::text, $1) > 0`, token.Secret.Text("")), table)
	}
	assert.Equal(t, []any{nil}, f.admin.do("GET", tokens, "").column("token"))

	for _, step := range [][2]string{{"expires_at = now()", "expired"}, {"used = 1", "used_up"}} {
		f.sql(`UPDATE join_tokens SET ` + step[0])
		assert.Equal(t, []any{step[1]}, f.admin.do("GET", tokens, "").column("state"))
	}
	f.admin.do("DELETE", tokens+"/"+made.text("id"), "").expect(204)
	assert.Equal(t, []any{"revoked"}, f.admin.do("GET", tokens, "").column("state"))
	f.admin.do("DELETE", tokens+"/none", "").problem(404, "not_found")
	f.admin.do("POST", tokens, `{"uses": 0}`).problem(400, "invalid_request")

	end := in(30 * time.Minute)
	passing := f.holder(f.admin.do("POST", "/v1/admin/keys", `{"expires_at": "`+end+`"}`))
	passing.do("POST", tokens, `{"ttl_seconds": 3600}`).problem(403, "forbidden")
	assert.Subset(t, passing.do("POST", tokens, `{"uses": 50}`).object(), object{"uses": 50.0, "expires_at": end})
}
