-- name: BeginSuspensions :many
-- A pause that has just failed is not tried again at once.
UPDATE sandboxes SET
    state = 'pausing', reason = 'its tenant was suspended', epoch = epoch + 1,
    repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id IN (SELECT s.id FROM tenants t JOIN sandboxes s ON s.tenant_id = t.id AND s.state <> 'deleted'
             WHERE t.state = 'suspended' AND s.state = 'running' AND NOT EXISTS (
                 SELECT FROM failed_changes f
                 WHERE f.object_id = s.id AND f.epoch = s.epoch AND f.failed_at > now() - interval '15 seconds')
             LIMIT @batch FOR UPDATE OF s SKIP LOCKED)
RETURNING *;

-- name: IsSuspended :one
SELECT EXISTS (SELECT FROM tenants WHERE id = @id AND state = 'suspended');

-- name: ListTenantsToDelete :many
SELECT id FROM tenants WHERE state = 'deleting';

-- name: BeginTenantDeletion :exec
-- Marks what has settled as due for repair, which takes it off its host.
WITH boxes AS (
    UPDATE sandboxes SET state = 'deleting', reason = 'its tenant was deleted', epoch = epoch + 1, repair_at = now()
    WHERE id IN (SELECT s.id FROM sandboxes s
                 WHERE s.tenant_id = @tenant_id AND s.state IN ('running', 'paused', 'unreachable', 'failed')
                 FOR UPDATE SKIP LOCKED)
)
UPDATE snapshots SET state = 'deleting', repair_at = now()
WHERE id IN (SELECT n.id FROM snapshots n WHERE n.tenant_id = @tenant_id AND n.state = 'ready' FOR UPDATE SKIP LOCKED);

-- name: LockEmptyTenant :execrows
SELECT FROM tenants t WHERE t.id = @id AND t.state = 'deleting'
  AND NOT EXISTS (SELECT FROM sandboxes s WHERE s.tenant_id = t.id AND s.state <> 'deleted')
  AND NOT EXISTS (SELECT FROM snapshots n WHERE n.tenant_id = t.id AND n.state <> 'deleted')
FOR UPDATE SKIP LOCKED;

-- name: BeginLogErasure :exec
INSERT INTO audit_logs (tenant_id, erasing) VALUES (@id, true) ON CONFLICT (tenant_id) DO UPDATE SET erasing = true;

-- name: EraseSomeEvents :execrows
DELETE FROM audit_events WHERE id IN (
    SELECT e.id FROM audit_events e WHERE e.tenant_id = @id ORDER BY e.time LIMIT @batch FOR UPDATE SKIP LOCKED);

-- name: LockMembers :exec
-- Two erasures would otherwise each leave a shared user to the other.
SELECT FROM users u WHERE u.id IN (SELECT m.user_id FROM memberships m WHERE m.tenant_id = @id) ORDER BY u.id FOR NO KEY UPDATE;

-- name: EraseTenant :exec
-- Only rows that the hosts have let go are removed. Should another exist after all, its foreign key fails the whole.
WITH boxes AS (
    DELETE FROM sandboxes s WHERE s.tenant_id = @id AND s.state = 'deleted' RETURNING s.id
), saved AS (
    DELETE FROM snapshots n WHERE n.tenant_id = @id AND n.state = 'deleted' RETURNING n.id
), failures AS (
    DELETE FROM failed_changes WHERE object_id IN (SELECT boxes.id FROM boxes UNION ALL SELECT saved.id FROM saved)
), own_templates AS (
    DELETE FROM templates p WHERE p.tenant_id = @id
), answers AS (
    DELETE FROM idempotent_requests r WHERE r.tenant_id = @id
), own_users AS (
    DELETE FROM users u WHERE NOT u.admin AND u.id IN (SELECT m.user_id FROM memberships m WHERE m.tenant_id = @id)
      AND NOT EXISTS (SELECT FROM memberships m WHERE m.user_id = u.id AND m.tenant_id <> @id)
)
DELETE FROM tenants t WHERE t.id = @id;
