package scheduler

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestASuspendedTenantsSandboxesArePausedAndNothingStarts(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(8, gvisor)
	id, theirs := w.create(nil), w.create(&pb.CreateRequest{Caller: stranger})
	snapshot := w.snapshot(id)

	// Its first pause fails and its timeout passes, which would otherwise delete it.
	h.next("Pause", fault{refuse: problem.NoCapacity})
	w.sql(`WITH suspended AS (UPDATE tenants SET state = 'suspended' WHERE id = 'tenant')
		UPDATE sandboxes SET expires_at = now() WHERE id = $1`, id)
	w.untilState(id, db.Paused)
	for _, err := range []error{
		w.tryCreate(&pb.CreateRequest{}), w.resume(id), w.rollback(id, snapshot), w.fork(id, ids.New()), w.trySnapshot(id, ids.New()),
	} {
		requireProblem(t, err, problem.TenantSuspended)
	}
	assert.Equal(t, []db.State{db.Paused, db.Running}, []db.State{h.state(id), h.state(theirs)})

	w.sql(`UPDATE tenants SET state = 'active'`)
	require.NoError(t, w.resume(id))
}

func TestDeletingATenantEmptiesTheHostsBeforeTheRowsGo(t *testing.T) {
	w := newWorld(t, quickRepair)
	h := w.addHost(8, gvisor)
	running, paused, theirs := w.create(nil), w.create(nil), w.create(&pb.CreateRequest{Caller: stranger})
	require.NoError(t, w.pause(paused))
	w.snapshot(running)
	w.sql(`INSERT INTO users (id, email, name, verified, admin) VALUES
			('own', 'own', '', true, false), ('shared', 'shared', '', true, false), ('admin', 'admin', '', true, true);
		INSERT INTO memberships (tenant_id, user_id, role) VALUES
			('tenant', 'own', 'owner'), ('tenant', 'shared', 'owner'), ('stranger', 'shared', 'owner'), ('tenant', 'admin', 'owner');
		INSERT INTO sessions (id, user_id, tenant_id, hash, expires_at) VALUES ('a', 'own', 'tenant', 'a', now()), ('b', 'shared', 'tenant', 'b', now());
		INSERT INTO api_keys (id, tenant_id, name, hash, scopes) VALUES ('k', 'tenant', '', '', '{}');
		SELECT install_template('tenant', 'own', '');
		INSERT INTO idempotent_requests (tenant_id, key, request_hash, seed, expires_at) VALUES ('tenant', '', '', '', now())`)

	// While the host is silent the rows stay, and the scheduler that began the work dies.
	h.goSilent()
	w.sql(`UPDATE tenants SET state = 'deleting' WHERE id = 'tenant'`)
	w.untilState(running, db.Deleting)
	w.untilState(paused, db.Deleting)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.TenantSuspended)
	require.NoError(t, w.service.deleteTenant(w.ctx, "tenant"))
	require.Equal(t, 2, w.count(`SELECT count(*) FROM tenants`))
	w.kill()

	h.recover()
	w.addReplica()
	w.until("the tenant is gone", func() bool { return w.count(`SELECT count(*) FROM tenants`) == 1 })
	assert.Equal(t, []db.State{db.Deleted, db.Deleted, db.Running}, []db.State{h.state(running), h.state(paused), h.state(theirs)})
	assert.Empty(t, h.keptSnapshots())
	assert.Equal(t, 1, w.reserved(h))
	assert.Equal(t, []int{2, 0}, []int{w.count(`SELECT count(*) FROM users`), w.count(`SELECT count(*) FROM users WHERE id = 'own'`)})

	rows, err := w.pool.Query(w.ctx, `SELECT table_name::text FROM information_schema.columns WHERE column_name = 'tenant_id'`)
	require.NoError(t, err)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.Contains(t, tables, "audit_events")
	for _, table := range tables {
		assert.Zero(t, w.count(`SELECT count(*) FROM `+table+` WHERE tenant_id = 'tenant'`), table)
	}
}

func TestTenantsThatGoTogetherLeaveNoSharedUser(t *testing.T) {
	w := newWorld(t)
	w.sql(`INSERT INTO users (id, email, name, verified, admin) VALUES ('shared', 'shared', '', true, false);
		INSERT INTO memberships (tenant_id, user_id, role) VALUES ('tenant', 'shared', 'owner'), ('stranger', 'shared', 'owner')`)
	w.sql(`SELECT record_system_event('stranger', '', 'a.b', 'succeeded', '', '{}') FROM generate_series(0, $1::int)`, eraseBatch)
	require.NoError(t, audit.Seal(w.ctx, w.pool, "stranger")) // An erasure passes over the events that a sealer holds.
	first, err := w.pool.Begin(w.ctx)
	require.NoError(t, err)
	defer first.Rollback(w.ctx) //nolint:errcheck // It has been committed, unless the test fails.
	require.NoError(t, db.New(first).LockMembers(w.ctx, "tenant"))
	require.NoError(t, db.New(first).EraseTenant(w.ctx, "tenant"))

	w.sql(`UPDATE tenants SET state = 'deleting' WHERE id = 'stranger'`)
	w.until("the second erasure waits for the first", func() bool {
		return w.count(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '-- name: LockMembers%'`) > 0
	})
	assert.Zero(t, w.count(`SELECT count(*) FROM audit_events WHERE tenant_id = 'stranger'`), "the log went before, in batches")
	require.NoError(t, first.Commit(w.ctx))
	w.until("both are gone", func() bool { return w.count(`SELECT count(*) FROM tenants`) == 0 })
	assert.Zero(t, w.count(`SELECT count(*) FROM users`))
}

func TestASuspendedTenantsIdleSandboxIsPaused(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(&pb.CreateRequest{OnTimeout: "delete"})
	// A pause that has just failed keeps the suspension's own from coming first.
	w.sql(`INSERT INTO failed_changes (object_id, epoch, code, detail, failed_at) VALUES ($1, 1, 'no_capacity', '', now() + '1 hour')`, id)
	w.sql(`UPDATE tenants SET state = 'suspended' WHERE id = 'tenant'`)
	require.NoError(t, errOf(h.fleet.ReportIdle(w.ctx, &pb.ReportIdleRequest{SandboxId: id, Epoch: 1})))
	assert.Equal(t, []any{db.Paused, db.Paused, "its idle timeout passed"}, []any{w.row(id).State, h.state(id), w.row(id).Reason})
}
