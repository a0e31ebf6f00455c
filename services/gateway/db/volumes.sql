-- name: InsertVolume :exec
-- A repeated request finds its own id, and changes nothing.
INSERT INTO volumes (id, tenant_id, name, size_mib, created_by) VALUES (@id, @tenant_id, @name, @size_mib, @created_by)
ON CONFLICT DO NOTHING;

-- name: GetVolume :one
SELECT * FROM volumes WHERE tenant_id = @tenant_id AND id = @id AND deleted_at IS NULL;

-- name: ListVolumes :many
SELECT * FROM volumes
WHERE tenant_id = @tenant_id AND deleted_at IS NULL AND (@name::text = '' OR name = @name)
  AND (sqlc.narg(within)::text[] IS NULL OR id = ANY(sqlc.narg(within)::text[]))
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: ListVolumeMounts :many
SELECT m.volume_id, ((array_agg(m.sandbox_id ORDER BY m.sandbox_id))[1:100])::text[] AS sandbox_ids
FROM volume_mounts m WHERE m.volume_id = ANY(@volume_ids::text[]) GROUP BY m.volume_id;

-- name: LockVolume :one
-- Whatever mounts a volume holds its row, so the statements that follow see every mount.
SELECT * FROM volumes WHERE tenant_id = @tenant_id AND id = @id AND deleted_at IS NULL FOR NO KEY UPDATE;

-- name: DeleteVolume :exec
UPDATE volumes SET
    deleted_at = now(), epoch = epoch + 1, host_id = NULL, written = false, releasing = false, lost = false, stored_key = ''
WHERE id = @id;
