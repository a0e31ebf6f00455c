-- name: GetSandboxes :many
SELECT sqlc.embed(sandboxes), hosts.address AS host_address
FROM sandboxes JOIN hosts ON hosts.id = sandboxes.host_id
WHERE sandboxes.tenant_id = @tenant_id AND sandboxes.id = ANY(@ids::text[])
ORDER BY array_position(@ids::text[], sandboxes.id);

-- name: ListSandboxes :many
SELECT * FROM sandboxes
WHERE tenant_id = @tenant_id AND state <> 'deleted'
  AND (@state::text = '' OR state = @state) AND labels @> @labels::jsonb
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: GetSnapshot :one
SELECT * FROM snapshots WHERE tenant_id = @tenant_id AND id = @id AND state = 'ready';

-- name: ListSnapshots :many
SELECT * FROM snapshots
WHERE tenant_id = @tenant_id AND state = 'ready'
  AND (@sandbox_id::text = '' OR sandbox_id = @sandbox_id) AND (@name::text = '' OR name = @name)
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: GetTenant :one
SELECT * FROM tenants WHERE id = @id;

-- name: ListTenants :many
SELECT * FROM tenants
WHERE (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: GetKey :one
SELECT * FROM api_keys WHERE tenant_id = @tenant_id::text AND id = @id;

-- name: ListKeys :many
SELECT * FROM api_keys
WHERE tenant_id = @tenant_id::text AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: RevokeKey :one
UPDATE api_keys SET revoked_at = coalesce(revoked_at, now())
WHERE tenant_id = @tenant_id::text AND id = @id RETURNING hash;

-- name: BeginTry :one
-- Returns no row if the key belongs to another request.
INSERT INTO idempotent_requests AS known (tenant_id, key, request_hash, seed, expires_at)
VALUES (@tenant_id, @key, @request_hash, @seed, now() + interval '24 hours')
ON CONFLICT (tenant_id, key) DO UPDATE SET tries = known.tries + 1 WHERE known.request_hash = excluded.request_hash
RETURNING seed, status, body;

-- name: StoreAnswer :exec
UPDATE idempotent_requests SET status = @status::integer, body = @body, expires_at = now() + interval '24 hours'
WHERE tenant_id = @tenant_id AND key = @key AND seed = @seed AND status IS NULL;

-- name: WithdrawTry :exec
UPDATE idempotent_requests SET tries = tries - 1 WHERE tenant_id = @tenant_id AND key = @key AND seed = @seed;

-- name: FreeUnusedKey :exec
DELETE FROM idempotent_requests WHERE tenant_id = @tenant_id AND key = @key AND tries = 0;

-- name: PurgeIdempotentRequests :execrows
DELETE FROM idempotent_requests WHERE (tenant_id, key) IN (
    SELECT tenant_id, key FROM idempotent_requests WHERE expires_at < now() LIMIT 1000 FOR UPDATE SKIP LOCKED);
