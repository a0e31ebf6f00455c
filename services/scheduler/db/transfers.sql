-- name: ClaimSandboxUpload :one
UPDATE sandboxes SET transfer_at = now() + sqlc.arg(lease)::interval
WHERE id = (SELECT s.id FROM sandboxes s
            WHERE s.host_id = @host_id AND s.state = 'paused' AND s.stored_key = '' AND s.transfer_at <= now()
            ORDER BY s.transfer_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING *;

-- name: NoteSandboxUpload :exec
-- A sandbox that has run since has another epoch or, if its host woke it unasked, another start.
UPDATE sandboxes SET
    stored_key = @stored_key, transfer_problem = @problem, transfer_at = now() + sqlc.arg(delay)::interval,
    transfer_failures = CASE WHEN @stored_key = '' THEN transfer_failures + 1 ELSE transfer_failures END
WHERE id = @id AND epoch = @epoch AND state = @state AND started_at IS NOT DISTINCT FROM @started_at AND stored_key = '';

-- name: ClaimSnapshotUpload :one
UPDATE snapshots SET transfer_at = now() + sqlc.arg(lease)::interval
WHERE id = (SELECT n.id FROM snapshots n
            WHERE n.host_id = @host_id AND n.state = 'ready' AND n.stored_key = '' AND n.transfer_at <= now()
            ORDER BY n.transfer_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING *;

-- name: NoteSnapshotUpload :exec
UPDATE snapshots SET
    stored_key = @stored_key, transfer_problem = @problem, transfer_at = now() + sqlc.arg(delay)::interval,
    transfer_failures = CASE WHEN @stored_key = '' THEN transfer_failures + 1 ELSE transfer_failures END
WHERE id = @id AND state = 'ready' AND stored_key = '';

-- name: RetryTransfers :exec
WITH boxes AS (
    UPDATE sandboxes SET transfer_problem = '', transfer_failures = 0, transfer_at = now()
    WHERE id IN (SELECT s.id FROM sandboxes s
                 WHERE s.host_id = @host_id AND s.state IN ('running', 'paused') AND s.transfer_problem <> ''
                 FOR UPDATE SKIP LOCKED)
)
UPDATE snapshots SET transfer_problem = '', transfer_failures = 0, transfer_at = now()
WHERE id IN (SELECT n.id FROM snapshots n WHERE n.host_id = @host_id AND n.state = 'ready' AND n.transfer_problem <> ''
             FOR UPDATE SKIP LOCKED);

-- name: ListDueMoves :many
-- One that has expired is about to leave by itself.
SELECT s.* FROM sandboxes s JOIN hosts h ON h.id = s.host_id
WHERE h.id = @host_id AND h.draining AND h.accepting AND h.silent_since IS NULL AND h.lost_at IS NULL
  AND s.state = 'running' AND s.transfer_at <= now() AND s.expires_at > now()
ORDER BY s.transfer_at LIMIT @batch;

-- name: CountMoves :one
SELECT count(*) FROM sandboxes WHERE host_id = @host_id AND state = 'moving';

-- name: PostponeMove :exec
UPDATE sandboxes SET transfer_problem = @problem, transfer_at = now() + sqlc.arg(delay)::interval
WHERE id = @id AND epoch = @epoch AND state = 'running';

-- name: NoteMovePaused :exec
UPDATE sandboxes SET pending_step = 'upload', pending_bytes = @bytes, memory_build = @memory_build
WHERE id = @id AND epoch = @epoch AND pending_step = 'pause';

-- name: NoteAsked :execrows
UPDATE sandboxes SET pending_asked = true WHERE id = @id AND epoch = @epoch AND state = @state;

-- name: SendOn :exec
-- Takes a change that is under way to its next host, which may be the one that it came from.
UPDATE sandboxes SET
    host_id = @host_id, epoch = epoch + 1, pending_epochs = pending_epochs + 1, pending_asked = false,
    pending_origin = CASE WHEN state <> 'creating' THEN nullif(coalesce(pending_origin, host_id), @host_id) END,
    pending_failed_hosts = coalesce(sqlc.arg(failed_hosts)::text[], '{}'),
    pending_step = CASE pending_step WHEN 'upload' THEN 'resume' ELSE pending_step END,
    transfer_problem = @transfer_problem, repair_at = now() + sqlc.arg(repair_after)::interval
WHERE id = @id;
