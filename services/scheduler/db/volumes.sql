-- name: FindVolume :one
-- An id goes before a name.
SELECT id, name FROM volumes
WHERE tenant_id = @tenant_id AND deleted_at IS NULL AND (id = sqlc.arg(reference)::text OR name = sqlc.arg(reference)::text)
ORDER BY id = sqlc.arg(reference)::text DESC LIMIT 1;

-- name: GetVolume :one
SELECT sqlc.embed(v), coalesce(h.address, '')::text AS address, (h.lost_at IS NOT NULL)::boolean AS host_lost,
       coalesce(NOT h.accepting OR h.silent_since IS NOT NULL, false)::boolean AS host_away,
       coalesce(now() - h.silent_since, '0')::interval AS host_silence, coalesce(h.draining, false)::boolean AS host_draining,
       now()::timestamptz AS now
FROM volumes v LEFT JOIN hosts h ON h.id = v.host_id WHERE v.id = @id;

-- name: LockVolume :one
SELECT * FROM volumes WHERE id = @id FOR NO KEY UPDATE;

-- name: LockVolumes :exec
SELECT FROM volumes WHERE id = ANY(sqlc.arg(ids)::text[]) ORDER BY id FOR NO KEY UPDATE;

-- name: GetVolumeUse :one
-- By sandboxes other than the one named.
SELECT coalesce(bool_or(pins), false)::boolean AS pinned, coalesce(bool_or(leaving), false)::boolean AS leaving
FROM volume_users WHERE volume_id = @volume_id AND sandbox_id <> @except_id;

-- name: ListVolumeHomes :many
SELECT v.name, v.last_host_id,
       EXISTS (SELECT FROM volume_users u WHERE u.volume_id = v.id AND u.pins AND u.sandbox_id <> @except_id) AS pinned
FROM volumes v WHERE v.id = ANY(sqlc.arg(ids)::text[]) AND v.last_host_id <> '' ORDER BY v.used_bytes DESC, v.id;

-- name: ListHostsForVolume :many
-- The last that had it, and some others, those that are open to new work first.
SELECT id FROM hosts WHERE accepting AND lost_at IS NULL AND silent_since IS NULL
ORDER BY draining, cordoned, id = sqlc.arg(last_host_id)::text DESC, random() LIMIT @batch;

-- name: PlaceVolume :exec
UPDATE volumes SET host_id = sqlc.arg(host_id)::text, epoch = epoch + 1, used_at = now()
WHERE id = @id AND host_id IS NULL AND deleted_at IS NULL;

-- name: TakeVolumes :exec
SELECT take_volumes(sqlc.arg(sandbox_id)::text);

-- name: NoteVolumeOpen :one
-- A host takes a smaller size only if the contents fit.
UPDATE volumes SET
    used_bytes = @used_bytes, lost = false, written = written OR sqlc.arg(writing)::boolean,
    written_at = CASE WHEN written THEN written_at ELSE now() END,
    used_at = CASE WHEN sqlc.arg(used)::boolean THEN now() ELSE used_at END,
    size_mib = coalesce(shrink_to_mib, size_mib), shrink_to_mib = NULL
WHERE volumes.id = @id AND epoch = @epoch AND NOT releasing
  AND EXISTS (SELECT FROM hosts h WHERE h.id = volumes.host_id AND h.lost_at IS NULL)
RETURNING *;

-- name: AbandonVolumeShrink :exec
UPDATE volumes SET shrink_to_mib = NULL, epoch = epoch + 1 WHERE id = @id AND epoch = @epoch AND shrink_to_mib IS NOT NULL;

-- name: FollowVolumeHost :exec
UPDATE volumes SET epoch = sqlc.arg(host_epoch)::bigint + 1, written = true, releasing = false
WHERE id = @id AND epoch = @epoch AND host_id IS NOT NULL;

-- name: NoteVolumeMissing :exec
UPDATE volumes SET lost = true, releasing = false, epoch = epoch + 1 WHERE id = @id AND epoch = @epoch AND written AND NOT lost;

-- name: ResizeVolume :exec
UPDATE volumes SET size_mib = @size_mib, shrink_to_mib = @shrink_to_mib, epoch = epoch + 1, releasing = false WHERE id = @id;

-- name: FreeUnwrittenVolume :exec
UPDATE volumes SET host_id = NULL, epoch = epoch + 1 WHERE id = @id AND host_id IS NOT NULL AND NOT written;

-- name: BeginVolumeRelease :exec
UPDATE volumes SET releasing = true WHERE id = @id;

-- name: NoteVolumeSaved :exec
-- The last word of a release frees it. No key ever gives way to an earlier one.
UPDATE volumes SET
    stored_key = @stored_key, stored_epoch = epoch, stored_revision = @revision, stored_bytes = @stored_bytes,
    saved_at = greatest(saved_at, sqlc.arg(begun_at)::timestamptz), transfer_problem = '', transfer_failures = 0, transfer_at = now(),
    used_bytes = CASE WHEN sqlc.arg(released)::boolean THEN @stored_bytes ELSE used_bytes END,
    host_id = CASE WHEN NOT sqlc.arg(released)::boolean THEN host_id END,
    written = NOT sqlc.arg(released)::boolean, releasing = releasing AND NOT sqlc.arg(released)::boolean,
    lost = false, epoch = epoch + sqlc.arg(released)::boolean::integer
WHERE id = @id AND epoch = @epoch AND written AND (sqlc.arg(released)::boolean OR stored_epoch < epoch OR stored_revision <= @revision);

-- name: NoteVolumeUnsaved :execrows
-- A release that is given up raises the epoch, since another scheduler's call for it may yet succeed.
UPDATE volumes SET
    transfer_problem = @problem, transfer_failures = transfer_failures + (@problem <> '')::integer,
    transfer_at = now() + sqlc.arg(delay)::interval,
    epoch = epoch + (releasing AND sqlc.arg(was_release)::boolean)::integer, releasing = releasing AND NOT sqlc.arg(was_release)::boolean
WHERE id = @id AND epoch = @epoch;

-- name: ClaimVolumeChecks :many
UPDATE volumes SET check_at = now() + sqlc.arg(lease)::interval
WHERE id IN (SELECT v.id FROM volumes v JOIN hosts h ON h.id = v.host_id
             WHERE v.check_at <= now() AND h.accepting AND h.lost_at IS NULL AND h.silent_since IS NULL
             ORDER BY v.check_at LIMIT @batch FOR NO KEY UPDATE OF v SKIP LOCKED)
RETURNING id;

-- name: SettleVolumeLoss :exec
-- What nothing has written to is safe in the store.
UPDATE volumes SET lost = written, releasing = false, epoch = epoch + 1, host_id = CASE WHEN written THEN host_id END
WHERE id IN (SELECT v.id FROM volumes v JOIN hosts h ON h.id = v.host_id
             WHERE h.id = sqlc.arg(host_id)::text AND h.lost_at IS NOT NULL AND NOT v.lost ORDER BY v.id FOR NO KEY UPDATE OF v);

-- name: ListLostVolumes :many
SELECT id FROM volumes WHERE host_id = sqlc.arg(host_id)::text AND lost;

-- name: RevertVolume :exec
UPDATE volumes SET
    host_id = NULL, written = false, releasing = false, lost = false, shrink_to_mib = NULL, void_epoch = epoch, epoch = epoch + 1,
    used_bytes = stored_bytes, reverted_at = now(), transfer_problem = '', transfer_failures = 0
WHERE id = @id AND lost;

-- name: ClaimVolumeDrops :many
WITH due AS (
    SELECT c.volume_id, c.host_id, h.address FROM volume_copies c JOIN hosts h ON h.id = c.host_id
    WHERE c.drop_at <= now() AND h.accepting AND h.lost_at IS NULL AND h.silent_since IS NULL
    LIMIT @batch FOR UPDATE OF c SKIP LOCKED
)
UPDATE volume_copies SET drop_at = now() + sqlc.arg(lease)::interval FROM due
WHERE volume_copies.volume_id = due.volume_id AND volume_copies.host_id = due.host_id
RETURNING volume_copies.volume_id, volume_copies.host_id, volume_copies.epoch, due.address;

-- name: ForgetVolumeCopy :exec
DELETE FROM volume_copies WHERE volume_id = @volume_id AND host_id = @host_id AND epoch = @epoch;

-- name: ForgetVolumeCopiesOn :exec
DELETE FROM volume_copies WHERE host_id = @host_id;

-- name: ListSharers :many
-- A sandbox, and all that are not paused and that a chain of shared volumes ties to it.
WITH RECURSIVE sharers (sharer_id) AS (
    SELECT sqlc.arg(sandbox_id)::text
    UNION
    SELECT u.sandbox_id FROM sharers JOIN volume_mounts m ON m.sandbox_id = sharers.sharer_id JOIN volume_users u ON u.volume_id = m.volume_id
)
SELECT s.* FROM sandboxes s JOIN sharers ON sharers.sharer_id = s.id ORDER BY s.id;
