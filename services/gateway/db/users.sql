-- name: InsertUser :execrows
INSERT INTO users (id, email, name, verified, admin, password_hash, invited_by)
VALUES (@id, @email, @name, @verified, @admin, @password_hash, @invited_by) ON CONFLICT DO NOTHING;

-- name: GetUser :one
SELECT * FROM users WHERE id = @id;

-- name: LockUser :one
SELECT * FROM users WHERE id = @id FOR NO KEY UPDATE;

-- name: FindUserByEmail :one
SELECT * FROM users WHERE email = @email;

-- name: FindUserBySubject :one
SELECT * FROM users WHERE oidc_issuer = @issuer::text AND oidc_subject = @subject::text;

-- name: ListUsers :many
SELECT * FROM users
WHERE (@email::text = '' OR email = @email) AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: SaveUser :exec
UPDATE users SET name = @name, verified = @verified, admin = @admin, password_hash = @password_hash,
                 oidc_issuer = @oidc_issuer, oidc_subject = @oidc_subject
WHERE id = @id;

-- name: DeleteUser :exec
DELETE FROM users WHERE id = @id;

-- name: CountPasswordAttempt :one
INSERT INTO password_attempts AS known (email_hash, source, attempts, expires_at)
VALUES (@email_hash, @source, 1, now() + make_interval(secs => @window_seconds::float8))
ON CONFLICT (email_hash, source) DO UPDATE SET
    attempts = CASE WHEN known.expires_at > now() THEN known.attempts + 1 ELSE 1 END,
    expires_at = CASE WHEN known.expires_at > now() THEN known.expires_at ELSE excluded.expires_at END
RETURNING attempts;

-- name: ForgetPasswordAttempts :exec
DELETE FROM password_attempts WHERE email_hash = @email_hash;

-- name: ForgetPasswordAttemptsFrom :exec
DELETE FROM password_attempts WHERE email_hash = @email_hash AND source = @source;

-- name: PurgePasswordAttempts :exec
WITH sources AS (DELETE FROM sign_in_sources s WHERE s.expires_at < now())
DELETE FROM password_attempts WHERE expires_at < now();

-- name: InsertSession :exec
INSERT INTO sessions (id, user_id, tenant_id, hash, expires_at) VALUES (@id, @user_id, nullif(@tenant_id::text, ''), @hash, @expires_at);

-- name: FindSession :one
SELECT s.id, s.user_id, s.expires_at, u.admin, m.tenant_id, m.role, coalesce(t.state <> 'active', false)::boolean AS suspended
FROM sessions s JOIN users u ON u.id = s.user_id
LEFT JOIN memberships m ON m.user_id = s.user_id AND m.tenant_id = s.tenant_id LEFT JOIN tenants t ON t.id = m.tenant_id
WHERE s.hash = @hash;

-- name: SetSessionTenant :exec
UPDATE sessions SET tenant_id = nullif(@tenant_id::text, '') WHERE id = @id;

-- name: DeleteSession :exec
DELETE FROM sessions WHERE id = @id;

-- name: DeleteSessionsOfUser :exec
DELETE FROM sessions WHERE user_id = @user_id AND id <> @except_id;

-- name: PurgeSessions :exec
DELETE FROM sessions WHERE expires_at < now();
