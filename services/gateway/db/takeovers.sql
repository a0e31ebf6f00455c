-- name: ListTakeovers :many
SELECT * FROM takeovers;

-- name: TakeOver :one
-- Returns another user's takeover unchanged.
INSERT INTO takeovers AS held (sandbox_id, tenant_id, user_id, session_id, reason, expires_at)
VALUES (@sandbox_id, @tenant_id, @user_id, @session_id, @reason, @expires_at)
ON CONFLICT (sandbox_id) DO UPDATE SET
    session_id = CASE held.user_id WHEN excluded.user_id THEN excluded.session_id ELSE held.session_id END,
    expires_at = CASE held.user_id WHEN excluded.user_id THEN excluded.expires_at ELSE held.expires_at END,
    reason = CASE WHEN held.user_id = excluded.user_id AND excluded.reason <> '' THEN excluded.reason ELSE held.reason END
RETURNING *;

-- name: LockTakeover :one
SELECT * FROM takeovers WHERE sandbox_id = @sandbox_id FOR UPDATE;

-- name: EndTakeover :exec
DELETE FROM takeovers WHERE sandbox_id = @sandbox_id;

-- name: EndExpiredTakeovers :exec
DELETE FROM takeovers WHERE sandbox_id IN (SELECT t.sandbox_id FROM takeovers t WHERE t.expires_at <= now() FOR UPDATE SKIP LOCKED);

-- name: EndTakeoverIfExpired :exec
DELETE FROM takeovers WHERE sandbox_id = @sandbox_id AND expires_at <= now();
