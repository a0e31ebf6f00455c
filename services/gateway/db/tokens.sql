-- name: FindToken :one
SELECT sqlc.embed(tokens), standing.key_expires_at, (tenants.state <> 'active')::boolean AS suspended, m.role
FROM tokens JOIN standing_tokens standing ON standing.id = tokens.id JOIN tenants ON tenants.id = tokens.tenant_id
LEFT JOIN memberships m ON m.tenant_id = tokens.tenant_id AND m.user_id = tokens.user_id
WHERE tokens.hash = @hash;

-- name: InsertToken :exec
INSERT INTO tokens (id, tenant_id, hash, key_id, session_id, user_id, chain, actor, delegators, scopes, sandboxes, volumes, expires_at)
VALUES (@id, @tenant_id, @hash, nullif(@key_id::text, ''), nullif(@session_id::text, ''), nullif(@user_id::text, ''),
        @chain, @actor, @delegators, @scopes, @sandboxes, @volumes, @expires_at)
ON CONFLICT DO NOTHING;

-- name: GetToken :one
SELECT * FROM tokens WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListTokens :many
-- An empty maker lists all of the tenant's.
SELECT t.* FROM tokens t JOIN standing_tokens standing ON standing.id = t.id
WHERE t.tenant_id = @tenant_id AND least(t.expires_at, standing.key_expires_at) > now()
  AND (@maker::text = '' OR @maker = ANY(t.delegators))
  AND (t.created_at, t.id) < (@before_time::timestamptz, @before_id::text)
ORDER BY t.created_at DESC, t.id DESC LIMIT @row_limit;

-- name: RevokeToken :exec
UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = @id;

-- name: PurgeTokens :exec
-- A row outlives its idempotency key, so that a repeat never brings a revoked token back.
DELETE FROM tokens WHERE expires_at < now() - interval '25 hours';

-- name: CurrentSigningKey :one
SELECT * FROM signing_keys WHERE retired_at IS NULL;

-- name: GetSigningKey :one
SELECT * FROM signing_keys WHERE id = @id;

-- name: ListSigningKeys :many
SELECT * FROM signing_keys WHERE (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: LockSigningKeys :exec
SELECT pg_advisory_xact_lock(hashtext('signing_keys'));

-- name: RetireSigningKey :exec
UPDATE signing_keys SET retired_at = now(), private_key = NULL
WHERE retired_at IS NULL AND created_at <= clock_timestamp() - make_interval(secs => @min_age_seconds::float8)
  AND NOT EXISTS (SELECT FROM signing_keys successor WHERE successor.id = @successor_id);

-- name: InsertSigningKey :exec
-- Inserts nothing while another key is current.
INSERT INTO signing_keys (id, public_key, private_key, created_at) VALUES (@id, @public_key, @private_key, clock_timestamp())
ON CONFLICT DO NOTHING;

-- name: PurgeSigningKeys :exec
-- A key goes once every token that is older than its retirement has ended. The hour covers one signed just then.
DELETE FROM signing_keys k WHERE k.retired_at < now() - interval '1 hour' AND NOT EXISTS (
    SELECT FROM tokens t WHERE t.created_at < k.retired_at + interval '1 hour' AND t.expires_at > now());
