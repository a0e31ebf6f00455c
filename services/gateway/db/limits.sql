-- name: CountTokens :one
SELECT count(*) AS in_tenant, count(*) FILTER (WHERE chain[1] = @first_id::text) AS in_tree FROM standing_tokens
WHERE tenant_id = @tenant_id AND expires_at > now() AND coalesce(key_expires_at > now(), true) AND id <> @except_id;

-- name: IsKnownSource :one
SELECT EXISTS (SELECT FROM sign_in_sources WHERE user_id = @user_id AND source = @source AND expires_at > now());

-- name: RememberSource :exec
INSERT INTO sign_in_sources (user_id, source, expires_at)
SELECT id, @source, now() + interval '90 days' FROM users WHERE id = @user_id
ON CONFLICT (user_id, source) DO UPDATE SET expires_at = excluded.expires_at;

-- name: LockCount :exec
SELECT pg_advisory_xact_lock(hashtextextended(@kind::text || '/' || @tenant_id::text, 0));

-- name: CountKeys :one
SELECT count(*) FROM api_keys WHERE tenant_id = @tenant_id::text AND revoked_at IS NULL AND coalesce(expires_at > now(), true);

-- name: CountMembers :one
SELECT count(*) FROM memberships WHERE tenant_id = @tenant_id;

-- name: CountInvitations :one
SELECT count(*) FROM open_invitations WHERE tenant_id = @tenant_id;

-- name: CountVolumes :one
SELECT count(*) FROM volumes WHERE tenant_id = @tenant_id AND deleted_at IS NULL;
