-- name: GetHost :one
SELECT sqlc.embed(fleet_hosts), held_only_by(id)::bigint AS only_here FROM fleet_hosts WHERE id = @id;

-- name: ListHosts :many
SELECT sqlc.embed(fleet_hosts), held_only_by(id)::bigint AS only_here FROM fleet_hosts
WHERE (joined_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY joined_at DESC, id DESC LIMIT @row_limit;

-- name: ListHostRuntimes :many
SELECT host_id, runtime, isolation, capabilities FROM host_runtimes WHERE host_id = ANY(@host_ids::text[]) ORDER BY runtime;

-- name: ListDrainBlockers :many
SELECT 'sandbox'::text AS kind, s.id, s.tenant_id, s.transfer_problem FROM sandboxes s
WHERE s.host_id = @host_id AND s.ended_at IS NULL AND s.stored_key = '' AND s.transfer_problem <> ''
UNION ALL
SELECT 'snapshot', n.id, n.tenant_id, n.transfer_problem FROM snapshots n
WHERE n.host_id = @host_id AND n.state = 'ready' AND n.stored_key = '' AND n.transfer_problem <> ''
UNION ALL
SELECT 'volume', v.id, v.tenant_id, v.transfer_problem FROM volumes v WHERE v.host_id = @host_id AND v.transfer_problem <> ''
ORDER BY 1, 2 LIMIT 20;

-- name: ListHostSandboxes :many
SELECT id, tenant_id, state, runtime, vcpus, memory_mib, disk_mib, transfer_problem, created_at,
       (state <> 'paused' OR stored_key = '')::boolean AS only_here
FROM sandboxes WHERE host_id = @host_id AND ended_at IS NULL AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: RemoveJoiningHost :execrows
-- A host that has registered is the scheduler's to remove.
UPDATE host_identities i SET removed_at = coalesce(i.removed_at, now())
WHERE i.id = @id AND NOT EXISTS (SELECT FROM hosts h WHERE h.id = i.id);

-- name: GetAuthorityCertificate :one
SELECT certificate FROM authority;

-- name: CreateJoinToken :one
-- A repeated request finds its own id, and changes nothing.
INSERT INTO join_tokens (id, name, hash, uses, created_by, expires_at) VALUES (@id, @name, @hash, @uses, @created_by, @expires_at)
ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING *;

-- name: ListJoinTokens :many
SELECT * FROM join_tokens WHERE (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: RevokeJoinToken :execrows
UPDATE join_tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = @id;
