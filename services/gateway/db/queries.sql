-- name: GetSandboxes :many
SELECT sqlc.embed(sandboxes), hosts.address AS host_address
FROM sandboxes JOIN hosts ON hosts.id = sandboxes.host_id
WHERE sandboxes.tenant_id = @tenant_id AND sandboxes.id = ANY(@ids::text[])
ORDER BY array_position(@ids::text[], sandboxes.id);

-- name: ListSandboxes :many
SELECT * FROM sandboxes
WHERE tenant_id = @tenant_id AND state <> 'deleted'
  AND (@state::text = '' OR state = @state) AND labels @> @labels::jsonb
  AND (sqlc.narg(within)::text[] IS NULL OR id = ANY(sqlc.narg(within)::text[]))
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: GetSnapshot :one
SELECT * FROM snapshots WHERE tenant_id = @tenant_id AND id = @id AND state = 'ready';

-- name: ListSnapshots :many
SELECT * FROM snapshots
WHERE tenant_id = @tenant_id AND state = 'ready'
  AND (@sandbox_id::text = '' OR sandbox_id = @sandbox_id) AND (@name::text = '' OR name = @name)
  AND (sqlc.narg(within)::text[] IS NULL OR sandbox_id = ANY(sqlc.narg(within)::text[]))
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: GetTenant :one
SELECT * FROM tenants WHERE id = @id;

-- name: SetTenantState :one
-- A deletion is never undone.
UPDATE tenants SET state = CASE state WHEN 'deleting' THEN state ELSE @state::text END WHERE id = @id RETURNING *;

-- name: ListTenants :many
SELECT * FROM tenants
WHERE (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: BeginTry :one
-- Returns no row if the key belongs to another request.
INSERT INTO idempotent_requests AS known (tenant_id, key, request_hash, seed, expires_at)
VALUES (@tenant_id, @key, @request_hash, @seed, now() + interval '24 hours')
ON CONFLICT (tenant_id, key) DO UPDATE SET tries = known.tries + 1 WHERE known.request_hash = excluded.request_hash
RETURNING seed, status, body, (extract(epoch FROM now() + interval '24 hours' - expires_at) * 1000)::bigint AS first_sent_ms_ago;

-- name: StoreAnswer :exec
UPDATE idempotent_requests SET status = @status::integer, body = @body, expires_at = now() + interval '24 hours'
WHERE tenant_id = @tenant_id AND key = @key AND seed = @seed AND status IS NULL;

-- name: WithdrawTry :exec
UPDATE idempotent_requests SET tries = tries - 1 WHERE tenant_id = @tenant_id AND key = @key AND seed = @seed;

-- name: FreeUnusedKey :exec
DELETE FROM idempotent_requests WHERE tenant_id = @tenant_id AND key = @key AND tries = 0;

-- name: FreeKey :exec
DELETE FROM idempotent_requests WHERE tenant_id = @tenant_id AND key = @key AND seed = @seed;

-- name: IsTurnedAway :one
-- Whether the making of a sandbox or a snapshot, or a rollback of the sandbox, has ended with a problem that may pass.
SELECT EXISTS (
    SELECT FROM failed_changes f WHERE f.code IN ('unavailable', 'no_capacity') AND (
        f.object_id = sqlc.arg(id)::text AND f.epoch <= 1
        OR f.object_id = sqlc.arg(sandbox_id)::text
           AND f.epoch = (SELECT r.epoch FROM rollbacks r WHERE r.sandbox_id = sqlc.arg(sandbox_id)::text AND r.id = sqlc.arg(id)::text)));

-- name: PurgeIdempotentRequests :execrows
DELETE FROM idempotent_requests WHERE (tenant_id, key) IN (
    SELECT tenant_id, key FROM idempotent_requests WHERE expires_at < now() LIMIT 1000 FOR UPDATE SKIP LOCKED);
