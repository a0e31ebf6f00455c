package usage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// openDays is for how long time stays in intervals, where the report of a host that was down can correct it.
	openDays    = 7
	rollUpBatch = 5000
)

// Egress is how much a sandbox has sent in one of its runs so far.
type Egress struct {
	SandboxID      string
	Run, SentBytes int64
}

const addEgress = `
WITH counted AS (
    INSERT INTO egress_counters AS c (sandbox_id, tenant_id, run, sent_bytes, added_bytes)
    SELECT DISTINCT ON (s.id) s.id, s.tenant_id, r.run, r.bytes, r.bytes
    FROM unnest($2::text[], $3::bigint[], $4::bigint[]) r (id, run, bytes) JOIN sandboxes s ON s.id = r.id
    WHERE (s.host_id = $1 OR EXISTS (SELECT FROM departures d WHERE d.host_id = $1 AND d.object_id = s.id))
      AND r.bytes > 0 ORDER BY s.id, r.run, r.bytes DESC
    ON CONFLICT (sandbox_id) DO UPDATE SET
        run = excluded.run, sent_bytes = excluded.sent_bytes,
        added_bytes = excluded.sent_bytes - CASE WHEN excluded.run = c.run THEN c.sent_bytes ELSE 0 END
    WHERE (excluded.run, excluded.sent_bytes) > (c.run, c.sent_bytes)
    RETURNING sandbox_id, added_bytes
)
INSERT INTO usage_days AS d (tenant_id, day, labels_hash, labels, egress_bytes)
SELECT tenant_id, (now() AT TIME ZONE 'UTC')::date, hash_labels(labels), labels, sum(added_bytes)
FROM counted JOIN sandboxes ON id = sandbox_id GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3
ON CONFLICT (tenant_id, day, labels_hash) DO UPDATE SET egress_bytes = d.egress_bytes + excluded.egress_bytes`

// AddEgress counts what is new in a host's counters, one for each sandbox that it has or had. A repeated or late one adds nothing.
func AddEgress(ctx context.Context, pool *pgxpool.Pool, hostID string, counters []Egress) error {
	var ids []string
	var runs, bytes []int64
	for _, counter := range counters {
		ids, runs, bytes = append(ids, counter.SandboxID), append(runs, counter.Run), append(bytes, counter.SentBytes)
	}
	_, err := pool.Exec(ctx, addEgress, hostID, ids, runs, bytes)
	return err
}

// NoteDeath takes back the time since a host's sandbox was last known alive. It does nothing until that has ended.
func NoteDeath(ctx context.Context, pool *pgxpool.Pool, hostID, sandboxID string, ago time.Duration) error {
	_, err := pool.Exec(ctx, `SELECT unmeter(id, now() - $3::interval) FROM sandboxes
		WHERE id = $1 AND host_id = $2 AND state IN ('failed', 'deleting', 'deleted')`, sandboxID, hostID, ago)
	return err
}

const rollUp = `
WITH cutoff AS (
    SELECT ((now() AT TIME ZONE 'UTC')::date - $1::integer)::timestamp AT TIME ZONE 'UTC' AS moment
), old AS MATERIALIZED (
    SELECT i.*, moment, coalesce(ended_at <= moment, false) AS over FROM usage_intervals i, cutoff
    WHERE started_at < moment ORDER BY started_at LIMIT $2 FOR UPDATE OF i SKIP LOCKED
), removed AS (
    DELETE FROM usage_intervals i USING old WHERE i.id = old.id AND over
), shortened AS (
    UPDATE usage_intervals i SET started_at = moment FROM old WHERE i.id = old.id AND NOT over
), added AS (
    INSERT INTO usage_days AS d (tenant_id, day, labels_hash, labels, vcpu_seconds, memory_gib_seconds, storage_gib_seconds)
    SELECT tenant_id, day, hash_labels(labels), labels,
           sum(seconds * vcpus), sum(seconds * memory_mib / 2 ^ 10), sum(seconds * stored_bytes / 2 ^ 30)
    FROM old, seconds_by_day(started_at, least(ended_at, moment)) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3
    ON CONFLICT (tenant_id, day, labels_hash) DO UPDATE SET
        vcpu_seconds = d.vcpu_seconds + excluded.vcpu_seconds,
        memory_gib_seconds = d.memory_gib_seconds + excluded.memory_gib_seconds,
        storage_gib_seconds = d.storage_gib_seconds + excluded.storage_gib_seconds
)
SELECT count(*) FROM old`

// RollUp moves the time of old days from intervals into daily sums. Any number may run at once.
func RollUp(ctx context.Context, pool *pgxpool.Pool) error {
	for {
		var moved int
		if err := pool.QueryRow(ctx, rollUp, openDays, rollUpBatch).Scan(&moved); err != nil || moved < rollUpBatch {
			return err
		}
	}
}
