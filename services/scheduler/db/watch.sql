-- name: ListHostsToWatch :many
-- The next hosts in turn, and some of those that cannot wait for theirs.
WITH watched AS (
    (SELECT a.id, a.address, a.silent_since, a.lost_at, a.draining, true AS in_turn FROM hosts a
     WHERE a.removed_at IS NULL AND a.id > sqlc.arg(after)::text ORDER BY a.id LIMIT sqlc.arg(batch)::integer)
    UNION ALL
    (SELECT b.id, b.address, b.silent_since, b.lost_at, b.draining, false AS in_turn FROM hosts b
     WHERE b.lost_at IS NULL AND (b.silent_since IS NOT NULL OR b.draining) ORDER BY random() LIMIT sqlc.arg(batch)::integer)
)
SELECT w.id, w.address, w.draining, w.in_turn, w.silent_since, (w.lost_at IS NOT NULL)::boolean AS lost,
       (w.silent_since IS NOT NULL
        OR (SELECT true FROM sandboxes s WHERE s.host_id = w.id AND s.state = 'unreachable' LIMIT 1) IS NOT NULL)::boolean AS suspect,
       ((w.draining OR sqlc.arg(upload_always)::boolean) AND coalesce(
           (SELECT true FROM sandboxes s
            WHERE s.host_id = w.id AND s.state = 'paused' AND s.stored_key = '' AND s.transfer_at <= now() LIMIT 1),
           (SELECT true FROM snapshots n
            WHERE n.host_id = w.id AND n.state = 'ready' AND n.stored_key = '' AND n.transfer_at <= now() LIMIT 1),
           false))::boolean AS uploads_due
FROM watched w ORDER BY w.id;

-- name: CountSilentHosts :one
SELECT count(*) AS silent, count(*) FILTER (WHERE NOT accepting) AS shut_down
FROM hosts WHERE lost_at IS NULL AND silent_since IS NOT NULL;

-- name: NoteHostSilent :exec
-- Only the time between two failed probes that are close together counts towards a loss.
UPDATE hosts SET
    silent_since = coalesce(silent_since, now()), probed_at = now(),
    silent_seconds = CASE WHEN silent_since IS NULL OR NOT sqlc.arg(telling)::boolean THEN 0
                          WHEN now() - probed_at < interval '15 seconds' THEN silent_seconds + extract(epoch FROM now() - probed_at)
                          ELSE silent_seconds END
WHERE id = @id AND (lost_at IS NULL OR silent_since IS NULL);

-- name: NoteHostAnswered :execrows
-- An answer ends only the silence that was known before its probe. A later one may have begun after the answer.
UPDATE hosts SET silent_since = NULL, silent_seconds = 0, lost_at = NULL
WHERE id = @id AND silent_since = @silent_since AND removed_at IS NULL;

-- name: MarkLost :execrows
UPDATE hosts SET lost_at = now()
WHERE id = @id AND lost_at IS NULL AND silent_seconds >= sqlc.arg(seconds)::double precision;

-- name: MarkUnreachable :execrows
UPDATE sandboxes SET state = 'unreachable', reason = 'its host does not answer'
WHERE id IN (SELECT s.id FROM sandboxes s JOIN hosts h ON h.id = s.host_id
             WHERE h.id = @host_id AND h.silent_since < now() - sqlc.arg(grace)::interval AND s.state = 'running'
             ORDER BY s.id FOR UPDATE OF s);

-- name: MarkReachable :exec
UPDATE sandboxes SET state = 'running', reason = ''
WHERE id IN (SELECT s.id FROM sandboxes s WHERE s.host_id = @host_id AND s.state = 'unreachable'
             ORDER BY s.id FOR UPDATE);

-- name: NoteOnlyCopiesLost :exec
WITH boxes AS (
    UPDATE sandboxes SET transfer_problem = @problem
    WHERE id IN (SELECT s.id FROM sandboxes s
                 WHERE s.host_id = @host_id AND s.state = 'paused' AND s.stored_key = '' AND s.transfer_problem <> @problem
                 FOR UPDATE SKIP LOCKED)
)
UPDATE snapshots SET transfer_problem = @problem
WHERE id IN (SELECT n.id FROM snapshots n
             WHERE n.host_id = @host_id AND n.state = 'ready' AND n.stored_key = '' AND n.transfer_problem <> @problem
             FOR UPDATE SKIP LOCKED);

-- name: ListUnsharedSandboxes :many
SELECT id FROM sandboxes WHERE host_id = @host_id AND state = 'paused' AND stored_key = '';

-- name: ListUnsharedSnapshots :many
SELECT id FROM snapshots WHERE host_id = @host_id AND state = 'ready' AND stored_key = '';

-- name: NoteDeparture :exec
SELECT note_departure(sqlc.arg(host_id)::text, sqlc.arg(object_id)::text, sqlc.arg(kind)::text);

-- name: UnmeterSilence :exec
SELECT unmeter(sqlc.arg(sandbox_id)::text, silent_since) FROM hosts WHERE id = @host_id;

-- name: ForgetOldDepartures :exec
-- A host that is away keeps its own, however long that lasts.
DELETE FROM departures d USING hosts h
WHERE h.id = d.host_id AND d.left_at < now() - interval '7 days' AND h.registered_at < now() - interval '1 hour'
  AND h.accepting AND h.lost_at IS NULL AND h.silent_since IS NULL
  AND coalesce(h.probed_at < now() - interval '1 hour', true);
