-- name: PlaceSandbox :execrows
-- Inserts nothing if the id exists, the host has no room or the snapshot is going. Postgres checks the host's row
-- again once it has the lock, so capacity is exact.
WITH host AS (
    SELECT h.id FROM hosts h
    WHERE h.id = @host_id AND h.accepting AND h.lost_at IS NULL AND (NOT h.cordoned OR sqlc.arg(despite_cordon)::boolean)
      AND h.reserved_vcpus + sqlc.arg(vcpus)::integer <= h.vcpu_capacity
      AND h.reserved_memory_mib + sqlc.arg(memory_mib)::integer <= h.memory_capacity_mib
      AND (sqlc.narg(snapshot_id)::text IS NULL
           OR EXISTS (SELECT FROM snapshots n WHERE n.id = sqlc.narg(snapshot_id) AND n.state = 'ready' FOR SHARE))
    FOR NO KEY UPDATE
)
INSERT INTO sandboxes (
    id, tenant_id, host_id, state, reserved, pending_snapshot_id, pending_disk_only, repair_at,
    template, template_digest, snapshot_id, runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib,
    timeout_seconds, idle_timeout_seconds, on_timeout, auto_resume, env, labels, host_labels, created_by, policy, volumes)
SELECT @id, @tenant_id, host.id, 'creating', true, sqlc.narg(snapshot_id), @disk_only,
       now() + sqlc.arg(repair_after)::interval,
       @template, @template_digest, sqlc.narg(snapshot_id), @runtime, @isolation, @capabilities,
       coalesce(sqlc.arg(requires)::text[], '{}'), @vcpus, @memory_mib, @disk_mib,
       allowed_timeout(@tenant_id, sqlc.arg(timeout_seconds)::integer, sqlc.arg(timeout_chosen)::boolean, 0),
       @idle_timeout_seconds, @on_timeout, @auto_resume, @env, @labels, @host_labels, @created_by, @policy, @volumes
FROM host
ON CONFLICT (id) DO NOTHING;

-- name: GetSandbox :one
SELECT sqlc.embed(sandboxes), hosts.address, library_revisions.revision AS library_revision,
       (hosts.lost_at IS NOT NULL)::boolean AS host_lost, coalesce(now() - hosts.silent_since, '0')::interval AS host_silence,
       coalesce(n.stored_key, '')::text AS snapshot_key, coalesce(n.memory_build, '')::text AS snapshot_build
FROM sandboxes JOIN hosts ON hosts.id = sandboxes.host_id
JOIN library_revisions ON library_revisions.tenant_id = sandboxes.tenant_id
LEFT JOIN snapshots n ON n.id = sandboxes.pending_snapshot_id
WHERE sandboxes.id = @id;

-- name: LockSandbox :one
SELECT * FROM sandboxes WHERE id = @id FOR UPDATE;

-- name: BeginChange :one
UPDATE sandboxes SET
    state = @state, reason = @reason, epoch = epoch + 1, reserved = @reserved,
    pending_snapshot_id = @snapshot_id, pending_disk_only = @disk_only, pending_step = @step,
    host_id = @host_id, pending_origin = nullif(host_id, @host_id),
    pending_epochs = 0, pending_failed_hosts = '{}', pending_asked = false,
    pending_room_bytes = CASE WHEN sqlc.arg(wants_bytes)::bigint > 0 THEN claim_storage_room(tenant_id, @wants_bytes) END,
    timeout_seconds = CASE WHEN reserved THEN timeout_seconds ELSE allowed_timeout(tenant_id, timeout_seconds, false, 0) END,
    repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id = @id
RETURNING *;

-- name: SettleSandbox :execrows
-- Writes the state that the host reached. A sandbox that was running all along keeps its expiry. If that has passed
-- and the change failed, the next attempt waits as long again as the sandbox is overdue, within bounds.
WITH settled AS (
    UPDATE sandboxes s SET
        state = sqlc.arg(state)::text, reason = @reason, reserved = (@state = 'running'),
        pending_snapshot_id = NULL, pending_disk_only = false, pending_room_bytes = NULL,
        pending_epochs = 0, pending_origin = NULL, pending_failed_hosts = '{}', pending_asked = false,
        pending_step = '', pending_bytes = 0,
        host_id = @host_id, stored_key = @stored_key, memory_build = @memory_build,
        transfer_problem = @transfer_problem, transfer_at = now() + sqlc.arg(transfer_delay)::interval,
        transfer_failures = CASE WHEN @transfer_problem = '' THEN 0 ELSE s.transfer_failures + 1 END,
        stored_bytes = CASE WHEN @state = 'paused' THEN sqlc.arg(stored_bytes)::bigint ELSE 0 END,
        started_at = CASE WHEN @state = 'running' AND s.expires_at IS NULL THEN now() ELSE s.started_at END,
        expires_at = CASE WHEN @state = 'running'
                          THEN coalesce(s.expires_at, now() + make_interval(secs => s.timeout_seconds)) END,
        ended_at = CASE WHEN @state IN ('failed', 'deleted') THEN coalesce(s.ended_at, now()) END,
        repair_at = CASE WHEN @state = 'running' AND sqlc.arg(problem_code)::text <> '' AND s.expires_at <= now()
                         THEN now() + least(greatest(now() - s.expires_at, '1 second'), '1 minute') END
    WHERE s.id = @id AND s.epoch = @epoch AND s.state = @from_state AND s.pending_step = @from_step
    RETURNING s.id
), failure AS (
    INSERT INTO failed_changes (object_id, epoch, code, detail, quota)
    SELECT settled.id, @first_epoch, @problem_code, @problem_detail, @problem_quota
    FROM settled WHERE @problem_code <> ''
)
SELECT FROM settled;

-- name: RecordFailure :exec
INSERT INTO failed_changes (object_id, epoch, code, detail) VALUES (@object_id, @epoch, @code, @detail);

-- name: GetFailure :one
SELECT code, detail, quota FROM failed_changes WHERE object_id = @object_id AND epoch = @epoch;

-- name: ForgetOldFailures :exec
-- The failure of a creation stays as long as its object, since the request may be repeated at any time.
-- That of a rollback stays as long as its record, which would otherwise tell of a success.
DELETE FROM failed_changes f WHERE f.epoch > 1 AND f.failed_at < now() - interval '1 hour'
  AND NOT EXISTS (SELECT FROM rollbacks r WHERE r.sandbox_id = f.object_id AND r.epoch = f.epoch);

-- name: SecondsRunning :one
SELECT coalesce(ceil(extract(epoch FROM now() - started_at)), 0)::bigint FROM sandboxes WHERE id = @id;

-- name: GetStorageQuota :one
SELECT coalesce(storage_mib, 0)::bigint AS limit_mib, used_storage_bytes FROM quotas WHERE tenant_id = @tenant_id;

-- name: SetTimeout :exec
-- An end may always be brought forward, even if the tenant's lifetime has been lowered below it.
UPDATE sandboxes SET
    timeout_seconds = CASE WHEN now() + make_interval(secs => sqlc.arg(seconds)::integer) <= expires_at THEN sqlc.arg(seconds)::integer
                           ELSE allowed_timeout(tenant_id, sqlc.arg(seconds)::integer, true, sqlc.arg(ran)::bigint) END,
    repair_at = NULL,
    expires_at = CASE WHEN expires_at IS NOT NULL THEN now() + make_interval(secs => sqlc.arg(seconds)::integer) END,
    reason = CASE WHEN state = 'running' THEN '' ELSE reason END
WHERE id = @id;

-- name: SetLabels :exec
UPDATE sandboxes SET labels = @labels WHERE id = @id;

-- name: SetPolicy :exec
UPDATE sandboxes SET policy = @policy, policy_revision = policy_revision + 1 WHERE id = @id;

-- name: ListPolicyRecipients :many
-- A row for each host. A paused sandbox gets its policy as it resumes.
SELECT array_agg(s.id)::text[] FROM sandboxes s JOIN hosts h ON h.id = s.host_id
WHERE s.ended_at IS NULL AND s.state <> 'deleted' AND s.state NOT IN ('paused', 'deleting')
  AND (sqlc.arg(tenant_id)::text = '' OR s.tenant_id = sqlc.arg(tenant_id))
  AND h.lost_at IS NULL AND NOT coalesce(h.silent_since < now() - sqlc.arg(grace)::interval, false)
GROUP BY h.id;

-- name: BeginExpiries :many
-- Code in a sandbox can make every pause fail, and must not run for ever by that. A full host is not its doing.
WITH due AS (
    SELECT s.id AS due_id,
           (SELECT count(*) FROM failed_changes f
            WHERE f.object_id = s.id AND f.failed_at >= s.expires_at AND f.code <> 'no_capacity'
           ) >= sqlc.arg(max_failures)::bigint AS unpausable,
           EXISTS (SELECT FROM tenants t WHERE t.id = s.tenant_id AND t.state = 'suspended') AS suspended
    FROM sandboxes s
    WHERE s.state = 'running' AND s.expires_at <= now() AND (s.repair_at IS NULL OR s.repair_at <= now())
    ORDER BY s.expires_at LIMIT @batch FOR UPDATE OF s SKIP LOCKED
)
UPDATE sandboxes SET
    state = CASE WHEN (on_timeout = 'pause' OR suspended) AND NOT unpausable THEN 'pausing' ELSE 'deleting' END,
    reason = CASE WHEN unpausable THEN 'its timeout passed, and every attempt to pause it failed'
                  ELSE 'its timeout passed' END,
    epoch = epoch + 1, repair_at = now() + sqlc.arg(repair_after)::interval
FROM due WHERE id = due_id
RETURNING sandboxes.*;

-- name: ClaimSandboxRepairs :many
-- Rows on a silent host wait until it answers a probe or is lost, but for deletions that can do without it.
UPDATE sandboxes SET repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id IN (SELECT s.id FROM sandboxes s JOIN hosts h ON h.id = s.host_id
             WHERE s.repair_at <= now() AND s.state NOT IN ('running', 'unreachable')
               AND (h.silent_since IS NULL OR h.lost_at IS NOT NULL
                    OR s.state = 'deleting' AND NOT s.reserved AND h.silent_since < now() - sqlc.arg(grace)::interval)
             ORDER BY s.repair_at LIMIT @batch FOR UPDATE OF s SKIP LOCKED)
RETURNING *;

-- name: IsTakenOver :one
SELECT EXISTS (SELECT FROM takeovers WHERE sandbox_id = @sandbox_id AND expires_at > now());
