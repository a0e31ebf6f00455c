package invariants

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type hostRow struct {
	ID, Address string
	Lost        bool
}

// objectRow is a sandbox, a snapshot or a volume that has not ended.
type objectRow struct {
	ID, Tenant, Host, State string
	Epoch                   uint64
	// Stored means that it is in the object store, so that its host need not have it.
	Stored, HostLost bool
}

// rows is Postgres at one instant.
type rows struct {
	hosts                []hostRow
	sandboxes, snapshots map[string]objectRow
	volumes              map[string]objectRow
}

func readRows(ctx context.Context, pool *pgxpool.Pool) (found rows, err error) {
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		hosts, _ := tx.Query(ctx, `SELECT id, address, lost_at IS NOT NULL FROM hosts WHERE removed_at IS NULL ORDER BY id`)
		if found.hosts, err = pgx.CollectRows(hosts, pgx.RowToStructByPos[hostRow]); err != nil {
			return err
		}
		found.sandboxes, err = readObjects(ctx, tx, `
			SELECT s.id, tenant_id, host_id, state, epoch, stored_key <> '', lost_at IS NOT NULL
			FROM sandboxes s JOIN hosts h ON h.id = host_id WHERE state NOT IN ('failed', 'deleted')`)
		if err != nil {
			return err
		}
		found.snapshots, err = readObjects(ctx, tx, `
			SELECT id, tenant_id, host_id, state, 0, stored_key <> '', false FROM snapshots WHERE state <> 'deleted'`)
		if err != nil {
			return err
		}
		found.volumes, err = readObjects(ctx, tx, `
			SELECT id, tenant_id, coalesce(host_id, ''), CASE WHEN releasing THEN 'releasing' ELSE 'ready' END, epoch, NOT written, lost
			FROM volumes WHERE deleted_at IS NULL`)
		return err
	})
	if err != nil {
		return rows{}, fmt.Errorf("read the hosts, sandboxes, snapshots and volumes: %w", err)
	}
	return found, nil
}

func readObjects(ctx context.Context, tx pgx.Tx, query string) (map[string]objectRow, error) {
	result, _ := tx.Query(ctx, query)
	list, err := pgx.CollectRows(result, pgx.RowToStructByPos[objectRow])
	objects := make(map[string]objectRow, len(list))
	for _, object := range list {
		objects[object.ID] = object
	}
	return objects, err
}

// checkCounters compares Postgres with itself. That is one statement, so whatever it finds is a fault.
func checkCounters(ctx context.Context, pool *pgxpool.Pool) ([]Difference, error) {
	result, _ := pool.Query(ctx, `
		WITH by_host AS (
			SELECT host_id, sum(vcpus) AS vcpus, sum(memory_mib) AS memory_mib FROM sandboxes WHERE reserved GROUP BY 1),
		by_tenant AS (
			SELECT tenant_id, count(*) AS sandboxes, sum(vcpus) AS vcpus, sum(memory_mib) AS memory_mib FROM sandboxes WHERE reserved GROUP BY 1),
		stored AS (
			SELECT tenant_id, sum(bytes) AS bytes FROM (
				SELECT tenant_id, stored_bytes AS bytes FROM sandboxes
				UNION ALL SELECT tenant_id, size_bytes FROM snapshots WHERE state = 'ready'
				UNION ALL SELECT tenant_id, size_mib::bigint << 20 FROM volumes WHERE deleted_at IS NULL
				UNION ALL SELECT tenant_id, bytes FROM blob_storage) parts GROUP BY 1),
		building AS (SELECT tenant_id, count(*) AS builds FROM build_reservations GROUP BY 1),
		host_counters AS (
			SELECT h.id, c.* FROM hosts h LEFT JOIN by_host s ON s.host_id = h.id, LATERAL (VALUES
				('vcpus', h.reserved_vcpus, coalesce(s.vcpus, 0), h.vcpu_capacity),
				('memory_mib', h.reserved_memory_mib, coalesce(s.memory_mib, 0), h.memory_capacity_mib)) c (name, counted, summed, capacity))

		SELECT $1::text, id, '', '', format('it counts %s %s as reserved, but its sandboxes add up to %s', counted, name, summed)
		FROM host_counters WHERE counted <> summed
		UNION ALL
		SELECT $2::text, id, '', '', format('its sandboxes reserve %s %s, and its capacity is %s', summed, name, capacity)
		FROM host_counters WHERE summed > capacity
		UNION ALL
		SELECT $1::text, host_id, tenant_id, id, format('the sandbox is %s, but reserves %s', state, CASE WHEN reserved THEN 'room' ELSE 'nothing' END)
		FROM sandboxes WHERE reserved AND state IN ('paused', 'failed', 'deleted') OR NOT reserved AND state IN ('running', 'unreachable')
		UNION ALL
		SELECT $1::text, s.host_id, s.tenant_id, s.id, format('the sandbox runs with volume %s, which is not on its host', v.id)
		FROM sandboxes s JOIN volume_mounts m ON m.sandbox_id = s.id JOIN volumes v ON v.id = m.volume_id
		WHERE s.state IN ('running', 'unreachable') AND v.host_id IS DISTINCT FROM s.host_id
		UNION ALL
		SELECT $3::text, '', tenant_id, '', format('it counts %s %s as used, but its rows add up to %s', counted, name, coalesce(summed, 0))
		FROM quotas q LEFT JOIN by_tenant s USING (tenant_id) LEFT JOIN stored USING (tenant_id) LEFT JOIN building b USING (tenant_id),
		LATERAL (VALUES
			('sandboxes', q.used_sandboxes, s.sandboxes), ('vcpus', q.used_vcpus, s.vcpus), ('memory_mib', q.used_memory_mib, s.memory_mib),
			('storage_bytes', q.used_storage_bytes, stored.bytes), ('builds', q.used_builds, b.builds)) c (name, counted, summed)
		WHERE counted <> coalesce(summed, 0)`, string(Reservation), string(Capacity), string(Quota))
	return pgx.CollectRows(result, pgx.RowToStructByPos[Difference])
}
