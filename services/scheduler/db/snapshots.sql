-- name: InsertSnapshot :exec
INSERT INTO snapshots (
    id, tenant_id, host_id, sandbox_id, name, state, kind, repair_at,
    template, template_digest, runtime, vcpus, memory_mib, disk_mib, env, created_by, policy)
SELECT @id, s.tenant_id, s.host_id, s.id, @name, 'creating', @kind, now() + sqlc.arg(repair_after)::interval,
       s.template, s.template_digest, s.runtime, s.vcpus, s.memory_mib, s.disk_mib, s.env, @created_by, s.policy
FROM sandboxes s WHERE s.id = @sandbox_id;

-- name: GetSnapshot :one
SELECT sqlc.embed(snapshots), hosts.address,
       (hosts.lost_at IS NOT NULL)::boolean AS host_lost, coalesce(now() - hosts.silent_since, '0')::interval AS host_silence
FROM snapshots JOIN hosts ON hosts.id = host_id WHERE snapshots.id = @id;

-- name: HoldReadySnapshot :one
-- The lock makes a deletion wait until this transaction's use of the snapshot is visible to it.
SELECT * FROM snapshots WHERE id = @id AND tenant_id = @tenant_id AND state = 'ready' FOR SHARE;

-- name: ListUnfinishedSnapshots :many
SELECT id FROM snapshots WHERE repair_at IS NOT NULL AND state = 'creating' AND sandbox_id = @sandbox_id AND host_id = @host_id;

-- name: SettleSnapshot :execrows
UPDATE snapshots SET
    state = 'ready', kind = @kind, size_bytes = @size_bytes, stopped_micros = @stopped_micros,
    memory_build = @memory_build, repair_at = NULL
WHERE id = @id AND state = 'creating';

-- name: AbandonSnapshot :execrows
WITH abandoned AS (
    UPDATE snapshots SET state = 'deleting', repair_at = now() + sqlc.arg(repair_after)::interval
    WHERE id = @id AND state = 'creating'
    RETURNING id
)
INSERT INTO failed_changes (object_id, epoch, code, detail, quota)
SELECT abandoned.id, 0, @problem_code, @problem_detail, @problem_quota FROM abandoned;

-- name: BeginSnapshotDeletion :exec
UPDATE snapshots SET state = 'deleting', repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id = @id AND state = 'ready';

-- name: ListSnapshotUsers :many
SELECT * FROM sandboxes WHERE repair_at IS NOT NULL AND pending_snapshot_id = sqlc.arg(snapshot_id)::text;

-- name: SettleSnapshotDeletion :exec
UPDATE snapshots SET state = 'deleted', stored_key = '', repair_at = NULL WHERE id = @id AND state = 'deleting';

-- name: ClaimSnapshotRepairs :many
UPDATE snapshots SET repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id IN (SELECT n.id FROM snapshots n JOIN hosts h ON h.id = n.host_id
             WHERE n.repair_at <= now()
               AND (h.silent_since IS NULL OR h.lost_at IS NOT NULL
                    OR n.state = 'deleting' AND h.silent_since < now() - sqlc.arg(grace)::interval)
             ORDER BY n.repair_at LIMIT @batch FOR UPDATE OF n SKIP LOCKED)
RETURNING *;
