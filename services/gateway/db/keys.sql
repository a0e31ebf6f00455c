-- name: FindKey :one
SELECT sqlc.embed(k), coalesce(t.state <> 'active', false)::boolean AS suspended
FROM api_keys k LEFT JOIN tenants t ON t.id = k.tenant_id WHERE k.hash = @hash AND k.revoked_at IS NULL;

-- name: InsertKey :exec
INSERT INTO api_keys (id, tenant_id, name, hash, scopes, expires_at, created_by)
VALUES (@id, nullif(@tenant_id::text, ''), @name, @hash, @scopes, @expires_at, @created_by) ON CONFLICT DO NOTHING;

-- name: LockKey :one
SELECT * FROM api_keys WHERE coalesce(tenant_id, '') = @tenant_id::text AND id = @id FOR NO KEY UPDATE;

-- name: ListKeys :many
SELECT * FROM api_keys
WHERE (tenant_id = @tenant_id::text OR tenant_id IS NULL AND @tenant_id = '')
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: RevokeKey :exec
UPDATE api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = @id;

-- name: ReplaceKey :exec
UPDATE api_keys SET replaced_by = @replaced_by::text, expires_at = least(expires_at, @expires_at::timestamptz) WHERE id = @id;

-- name: NoteKeyUses :exec
-- Rows are locked in order, since every gateway writes its own batch.
WITH used AS (SELECT unnest(@ids::text[]) AS id, unnest(@times::timestamptz[]) AS at),
locked AS (SELECT k.id, used.at FROM api_keys k JOIN used ON used.id = k.id ORDER BY k.id FOR NO KEY UPDATE OF k)
UPDATE api_keys SET last_used_at = greatest(last_used_at, locked.at) FROM locked WHERE api_keys.id = locked.id;
