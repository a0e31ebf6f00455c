-- name: LockMembersOf :exec
-- Whoever changes who owns a tenant holds its row, so that two owners cannot each remove the other.
SELECT FROM tenants WHERE id = @tenant_id FOR NO KEY UPDATE;

-- name: GetMember :one
SELECT sqlc.embed(m), u.email, u.name FROM memberships m JOIN users u ON u.id = m.user_id
WHERE m.tenant_id = @tenant_id AND m.user_id = @user_id;

-- name: ListMembers :many
SELECT sqlc.embed(m), u.email, u.name FROM memberships m JOIN users u ON u.id = m.user_id
WHERE m.tenant_id = @tenant_id AND (m.created_at, m.user_id) < (@before_time::timestamptz, @before_id::text)
ORDER BY m.created_at DESC, m.user_id DESC LIMIT @row_limit;

-- name: ListMemberships :many
SELECT m.tenant_id, m.role, t.name, t.state FROM memberships m JOIN tenants t ON t.id = m.tenant_id
WHERE m.user_id = @user_id ORDER BY m.created_at, m.tenant_id;

-- name: IsLastOwner :one
SELECT coalesce(bool_and(m.user_id = @user_id::text), false)::boolean FROM memberships m JOIN tenants t ON t.id = m.tenant_id
WHERE m.tenant_id = @tenant_id AND m.role = 'owner' AND t.state <> 'deleting';

-- name: InsertMember :execrows
INSERT INTO memberships (tenant_id, user_id, role) VALUES (@tenant_id, @user_id, @role) ON CONFLICT DO NOTHING;

-- name: ChangeRole :exec
-- What the member handed out under the old role ends with it.
WITH revoked AS (
    UPDATE tokens t SET revoked_at = now() WHERE t.tenant_id = @tenant_id AND t.user_id = @user_id::text AND t.revoked_at IS NULL
), withdrawn AS (
    UPDATE invitations i SET closed_at = now() WHERE i.tenant_id = @tenant_id AND i.user_id = @user_id AND i.closed_at IS NULL
)
UPDATE memberships m SET role = @role WHERE m.tenant_id = @tenant_id AND m.user_id = @user_id;

-- name: DeleteMember :exec
DELETE FROM memberships WHERE tenant_id = @tenant_id AND user_id = @user_id;

-- name: InsertInvitation :exec
INSERT INTO invitations (id, tenant_id, hash, email, role, key_id, user_id, created_by, expires_at)
VALUES (@id, @tenant_id, @hash, @email, @role, nullif(@key_id::text, ''), nullif(@user_id::text, ''), @created_by, @expires_at)
ON CONFLICT DO NOTHING;

-- name: GetInvitation :one
SELECT * FROM invitations WHERE tenant_id = @tenant_id AND id = @id;

-- name: ListInvitations :many
SELECT i.* FROM invitations i JOIN open_invitations o ON o.id = i.id
WHERE i.tenant_id = @tenant_id AND (i.created_at, i.id) < (@before_time::timestamptz, @before_id::text)
ORDER BY i.created_at DESC, i.id DESC LIMIT @row_limit;

-- name: FindInvitation :one
SELECT sqlc.embed(i), t.state AS tenant_state FROM invitations i JOIN open_invitations o ON o.id = i.id
JOIN tenants t ON t.id = i.tenant_id WHERE i.hash = @hash;

-- name: IsInvited :one
SELECT EXISTS (SELECT FROM open_invitations WHERE email = @email);

-- name: CloseInvitation :execrows
UPDATE invitations SET closed_at = now() WHERE id = @id AND closed_at IS NULL;

-- name: PurgeInvitations :exec
DELETE FROM invitations WHERE expires_at < now();
