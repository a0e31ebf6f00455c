-- name: IssueTicket :exec
INSERT INTO tickets (hash, tenant_id, key_id, token_id, purpose, sandbox_id, secret, expires_at)
VALUES (@hash, @tenant_id, nullif(@key_id::text, ''), nullif(@token_id::text, ''), @purpose, nullif(@sandbox_id::text, ''),
        sqlc.narg(secret)::bytea, now() + make_interval(secs => nullif(@lifetime_seconds::float8, 0)))
ON CONFLICT (hash) DO UPDATE SET expires_at = excluded.expires_at WHERE tickets.expires_at IS NOT NULL;

-- name: FindTicket :one
SELECT t.sandbox_id, t.expires_at, k.hash AS key_hash, tokens.hash AS token_hash
FROM tickets t LEFT JOIN api_keys k ON k.id = t.key_id LEFT JOIN tokens ON tokens.id = t.token_id
WHERE t.hash = @hash;

-- name: ListSigningTickets :many
SELECT t.hash, t.purpose, s.id AS sandbox_id, t.secret::bytea AS secret, t.issued_at
FROM tickets t JOIN sandboxes s ON s.id = t.sandbox_id
WHERE t.secret IS NOT NULL AND t.issued_at > @since AND s.ended_at IS NULL;

-- name: PurgeTickets :exec
-- For a while, the holder of an ended sandbox's ticket is still told that it has ended.
DELETE FROM tickets t WHERE t.expires_at < now()
    OR EXISTS (SELECT FROM sandboxes s WHERE s.id = t.sandbox_id AND s.ended_at < now() - interval '7 days');
