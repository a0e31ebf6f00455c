package gateway_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/ids"
)

// liveList is a follower's picture of the sandboxes.
type liveList struct {
	next  func() object
	known map[string]object
	sent  int
}

func (c client) followSandboxes(query string) *liveList {
	list := &liveList{next: c.lines("/v1/sandboxes/follow" + query), known: map[string]object{}}
	for list.step() != "ready" {
	}
	return list
}

func (l *liveList) step() any {
	line := l.next()
	sandboxes, _ := line["sandboxes"].([]any)
	for _, sandbox := range sandboxes {
		l.known[sandbox.(object)["id"].(string)] = sandbox.(object)
		l.sent++
	}
	removed, _ := line["removed"].([]any)
	for _, id := range removed {
		delete(l.known, id.(string))
	}
	return line["type"]
}

func (l *liveList) until(done func() bool) {
	for !done() {
		l.step()
	}
}

// copySandbox adds rows like one that exists, and names them prefix1 and so on.
func (f *fixture) copySandbox(id, prefix string, count int, change string) {
	f.sql(`INSERT INTO sandboxes SELECT (jsonb_populate_record(s, jsonb_build_object(
		'id', $2::text || n, 'changed_in', pg_current_xact_id()::text) || $4::jsonb)).* FROM sandboxes s, generate_series(1, $3) n WHERE id = $1`,
		id, prefix, count, change)
}

func TestFollowingSandboxes(t *testing.T) {
	f := newFixture(t)
	first, firstPath := f.sandbox(`{"labels": {"job": "tests"}}`)
	f.copySandbox(first, "many", 1200, `{"labels": {}}`)
	late, _ := f.sandbox("")
	stranger := f.newKey(f.newTenant(), nil)
	all, running, one := f.followSandboxes(""), f.followSandboxes("?state=running&label=job=tests"), f.followSandboxes("?sandbox="+first)
	limited := f.token(`{"sandboxes": ["` + late + `"]}`).followSandboxes("")
	assert.Equal(t, []int{1202, 1, 1, 1}, []int{len(all.known), len(running.known), len(one.known), len(limited.known)})
	assert.Subset(t, f.newest(auditEvents+"?action=sandbox.follow"), object{"outcome": "started", "read": true})

	// A change that commits after a later one has been sent is not missed, and nothing is sent twice.
	slow, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer slow.Rollback(context.Background()) //nolint:errcheck // It has been committed.
	_, err = slow.Exec(t.Context(), `UPDATE sandboxes SET reason = 'late' WHERE id = $1`, late)
	require.NoError(t, err)
	theirs := stranger.do("POST", "/v1/sandboxes", "").text("id")
	f.do("POST", firstPath+"/pause", "").expect(200)
	all.until(func() bool { return all.known[first]["state"] == "paused" })
	running.until(func() bool { return len(running.known) == 0 })
	require.NoError(t, slow.Commit(t.Context()))
	all.until(func() bool { return all.known[late]["reason"] == "late" })
	assert.Equal(t, 1204, all.sent)
	assert.NotContains(t, all.known, theirs)
	limited.step()
	assert.Equal(t, []any{1, "late"}, []any{len(limited.known), limited.known[late]["reason"]})

	person := f.newSession(f.tenantID, "member")
	person.do("PUT", firstPath+"/takeover", "").expect(200)
	one.until(func() bool { return one.known[first]["takeover"] != nil })
	assert.NotNil(t, f.followSandboxes("?sandbox=" + first).known[first]["takeover"])
	person.do("DELETE", firstPath+"/takeover", "").expect(204)
	one.until(func() bool { return one.known[first]["takeover"] == nil })

	made, _ := f.sandbox("")
	f.sql(`UPDATE sandboxes SET state = 'deleted' WHERE id LIKE 'many%'`)
	all.until(func() bool { return len(all.known) == 3 && all.known[made] != nil })
	f.do("GET", "/v1/sandboxes/follow?label=a=1&label=a=2", "").problem(400, "invalid_request")
}

func TestLineage(t *testing.T) {
	f := newFixture(t)
	names := map[any]string{nil: ""}
	name := func(id, name string) string {
		names[id] = name
		return id
	}
	fork := func(parent, as string) string {
		return name(f.do("POST", "/v1/sandboxes/"+parent+"/forks", "").expect(201).column("id")[0].(string), as)
	}
	family := func(caller client, id string) (edges []string) {
		for _, item := range caller.do("GET", "/v1/sandboxes/"+id+"/lineage", "").expect(200).object()["items"].([]any) {
			relative := item.(object)
			edges = append(edges, fmt.Sprint(names[relative["parent"]], ">", names[relative["id"]], " ", relative["kind"], " ", relative["state"]))
		}
		return edges
	}
	root, _ := f.sandbox("")
	left, dead := fork(name(root, "root"), "left"), fork(root, "dead")
	deadChild := fork(dead, "dead child")
	saved := name(f.do("POST", "/v1/sandboxes/"+left+"/snapshots", "").expect(201).text("id"), "saved")
	restored, _ := f.sandbox("")
	f.sql(`UPDATE sandboxes SET snapshot_id = $2 WHERE id = $1`, name(restored, "restored"), saved)
	for _, id := range []string{root, dead, deadChild} {
		f.do("DELETE", "/v1/sandboxes/"+id, "").expect(204)
	}
	f.sandbox("")

	living := []string{">root sandbox deleted", "root>left sandbox running", "left>saved snapshot ready", "saved>restored sandbox running"}
	assert.Equal(t, living, family(f.client, root))
	assert.Equal(t, living, family(f.client, restored))
	assert.ElementsMatch(t, append(living, "root>dead sandbox deleted", "dead>dead child sandbox deleted"), family(f.client, deadChild))
	assert.Equal(t, []string{">left sandbox running", "left>saved snapshot ready"}, family(f.token(`{"sandboxes": ["`+left+`"]}`), left))

	f.copySandbox(left, "gone", 1100, `{"state": "deleted"}`)
	assert.Equal(t, living, family(f.client, restored), "deleted forks crowd out nothing")
	f.copySandbox(left, "many", 1100, `{}`)
	large := f.do("GET", "/v1/sandboxes/"+restored+"/lineage", "")
	assert.Equal(t, true, large.object()["truncated"])
	assert.InDelta(t, 1000, len(large.column("id")), 1)
	assert.Subset(t, large.column("id"), []any{restored, saved, left, root})
}

func (f *fixture) addEvent(tenantID, sandboxID, actor, action, outcome, code, details string) {
	f.sql(`INSERT INTO audit_events (id, tenant_id, sandbox_id, actor, action, outcome, code, details) VALUES ($1, $2, $3, $4, $5, $6, $7, $8::text::json)`,
		ids.New(), tenantID, sandboxID, actor, action, outcome, code, details)
}

func TestWhatATenantMayKnow(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	strangerID := f.newTenant()
	for _, event := range [][2]string{
		{"network.blocked", `{"host": "a.example.com", "port": 443, "count": 1, "reason": "first"}`},
		{"network.allowed", `{"host": "a.example.com", "port": 443, "count": 2, "method": "GET", "path": "/<b>"}`},
		{"network.blocked", `{"host": "a.example.com", "port": 443, "count": 40, "reason": "latest"}`},
		{"secret.used", `{"host": "a.example.com", "port": 443, "count": 1}`},
		{"network.asked", `{"count": 7}`},
	} {
		f.addEvent(f.tenantID, id, "sandbox:"+id, event[0], "refused", "", event[1])
	}
	f.addEvent(strangerID, id, "key:k", "network.blocked", "refused", "", `{"host": "b.example.com"}`)
	connections := f.do("GET", sandbox+"/connections", "").expect(200)
	assert.Equal(t, []any{"asked", "blocked", "allowed"}, connections.column("decision"))
	assert.Equal(t, []any{7.0, 41.0, 2.0}, connections.column("count"))
	assert.Equal(t, []any{nil, "latest", nil}, connections.column("reason"))
	assert.Equal(t, []any{nil, nil, "/<b>"}, connections.column("path"))

	viewer, outsider := f.newSession(f.tenantID, "viewer"), f.newSession(strangerID, "owner")
	query := "?actor=system"
	for _, caller := range []client{f.client, viewer, outsider, f.admin, f.newKey(strangerID, nil)} {
		query += "&actor=" + caller.me("actor").(string)
	}
	assert.Equal(t, []any{"test", viewer.me("session", "user", "email")}, viewer.do("GET", "/v1/actors"+query, "").expect(200).column("name"))

	f.installPooledTemplate()
	f.admin.do("POST", "/v1/admin/pools", `{"template": "pooled", "minimum": 1}`).expect(201)
	for minimum, tenantID := range map[int]string{2: f.tenantID, 3: strangerID} {
		f.admin.do("POST", "/v1/admin/pools", fmt.Sprintf(`{"template": "pooled", "tenant": %q, "minimum": %d}`, tenantID, minimum)).expect(201)
	}
	pools := viewer.do("GET", "/v1/pools", "").expect(200)
	assert.Equal(t, [][]any{{2.0, 1.0}, {false, true}}, [][]any{pools.column("minimum"), pools.column("shared")})
	assert.NotContains(t, pools.body, "taken")
}

func TestOverview(t *testing.T) {
	f := newFixture(t)
	f.sql(`UPDATE hosts SET vcpu_capacity = 8, memory_capacity_mib = 4096`)
	id, _ := f.sandbox("")
	f.sql(`UPDATE sandboxes SET reserved = true; DELETE FROM fleet_starts`)
	// 97 s is at the start of the bucket for 100 s, which leaves the statement time to run.
	for prefix, starts := range map[string]struct{ count, seconds int }{"quick": {90, 97}, "slow": {10, 2000}} {
		f.copySandbox(id, prefix, starts.count, `{"state": "creating", "reserved": false}`)
		f.sql(`UPDATE sandboxes SET state = 'running', created_at = now() - make_interval(secs => $1) WHERE state = 'creating'`, starts.seconds)
	}
	f.sql(`UPDATE sandboxes SET state = 'paused' WHERE id LIKE 'slow%'; UPDATE sandboxes SET state = 'failed' WHERE id = 'quick1'`)
	f.scheduler.refuse("no_capacity", "full")
	f.do("POST", "/v1/sandboxes", "").problem(503, "no_capacity")
	f.addEvent(f.tenantID, "", "several", "sandbox.create", "failed", "no_capacity", `{"summarised": 30}`)
	f.do("GET", "/v1/sandboxes/none", "").problem(404, "not_found")

	// What is older is summed up, and what is too old is dropped.
	f.sql(`UPDATE fleet_starts SET time = time - interval '3 hours' WHERE bucket > 20 * ln(1000000);
		INSERT INTO fleet_starts (time, bucket, summed) VALUES (now() - interval '40 days', 1, true);
		INSERT INTO fleet_errors (time, action, code, request, count)
		SELECT now() - interval '3 hours', 'command.exec', 'internal', true, 2 FROM generate_series(1, 5);
		INSERT INTO fleet_errors VALUES (now() - interval '40 days', 'command.exec', 'internal', true, 1, true);
		INSERT INTO fleet_samples VALUES (now() - interval '3 hours', 70, 0, 2, 2, 0, 0, 0, 0), (now() - interval '40 days', 1, 0, 0, 0, 0, 0, 0, 0)`)
	require.Eventually(t, func() bool {
		assert.NoError(t, db.New(f.pool).TidyFleetFigures(t.Context()))
		return f.count(`fleet_starts WHERE time < now() - interval '1 hour' AND count <> 10`) == 0
	}, patience, tick)
	assert.Equal(t, 1, f.count(`fleet_errors WHERE action = 'command.exec'`))
	assert.Equal(t, 1, f.count(`fleet_errors WHERE action = 'command.exec' AND count = 10`))
	assert.Zero(t, f.count(`fleet_samples WHERE time < now() - interval '31 days'`))
	require.Eventually(t, func() bool { return f.count(`fleet_samples WHERE time > now() - interval '1 hour'`) > 0 }, patience, tick)

	hour := f.admin.do("GET", "/v1/admin/overview", "").expect(200).object()
	assert.Equal(t, object{
		"running": 1.0, "paused": 10.0, "hosts": 1.0, "ready_hosts": 1.0,
		"reserved": object{"vcpus": 1.0, "memory_mib": 512.0}, "capacity": object{"vcpus": 8.0, "memory_mib": 4096.0},
	}, hour["now"])
	assert.Subset(t, hour["totals"], object{"starts": 90.0, "failed_sandboxes": 1.0, "failed_requests": 31.0})
	assert.Subset(t, hour["errors"].([]any)[0], object{"action": "sandbox.create", "code": "no_capacity", "count": 31.0})

	for period, length := range map[string]time.Duration{"day": 24 * time.Hour, "week": 7 * 24 * time.Hour, "month": 30 * 24 * time.Hour} {
		overview := f.admin.do("GET", "/v1/admin/overview?period="+period, "").expect(200).object()
		totals, steps := overview["totals"].(object), overview["steps"].([]any)
		assert.InEpsilon(t, 100_000, totals["start_p50_ms"], 0.03)
		assert.InEpsilon(t, 2_000_000, totals["start_p95_ms"], 0.03)
		assert.InDelta(t, length.Seconds(), float64(len(steps))*overview["step_seconds"].(float64), 0)
		var starts, peak float64
		for _, step := range steps {
			starts += step.(object)["activity"].(object)["starts"].(float64)
			if levels, sampled := step.(object)["levels"].(object); sampled {
				peak = math.Max(peak, levels["running"].(float64))
			}
		}
		assert.Equal(t, []float64{100, 70}, []float64{starts, peak}, period)
		assert.NotContains(t, steps[0], "levels")
	}

	f.admin.do("POST", "/v1/admin/tenants", `{"name": "100% Ours", "quota": {"vcpus": 3}}`).expect(201)
	assert.Subset(t, f.admin.newest("/v1/admin/quotas?search=" + f.tenantID)["used"], object{"sandboxes": 1.0, "memory_mib": 512.0})
	found := f.admin.do("GET", "/v1/admin/quotas?search=%25+our", "").expect(200).column("quota")
	require.Len(t, found, 1)
	assert.EqualValues(t, 3, found[0].(object)["vcpus"])
}
