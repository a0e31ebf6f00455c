-- name: PutE2BSandbox :exec
INSERT INTO e2b_sandboxes (sandbox_id, metadata, settings, retention_seconds)
VALUES (@sandbox_id, @metadata, @settings, @retention_seconds) ON CONFLICT DO NOTHING;

-- name: SetE2BSettings :exec
INSERT INTO e2b_sandboxes (sandbox_id, metadata, settings) VALUES (@sandbox_id, '{}', @settings)
ON CONFLICT (sandbox_id) DO UPDATE SET settings = excluded.settings;

-- name: SetE2BRetention :exec
INSERT INTO e2b_sandboxes (sandbox_id, metadata, settings, retention_seconds) VALUES (@sandbox_id, '{}', @settings, @retention_seconds)
ON CONFLICT (sandbox_id) DO UPDATE SET retention_seconds = excluded.retention_seconds;

-- name: GetE2BSandboxes :many
SELECT * FROM e2b_sandboxes WHERE sandbox_id = ANY(@ids::text[]);

-- name: ListE2BSandboxes :many
-- The metadata is an object from each key to its value, in base64, and the labels say how a label would hold the same.
SELECT s.* FROM sandboxes s LEFT JOIN e2b_sandboxes e ON e.sandbox_id = s.id
WHERE s.tenant_id = @tenant_id AND s.state <> 'deleted' AND s.state = ANY(@states::text[])
  AND (sqlc.narg(within)::text[] IS NULL OR s.id = ANY(sqlc.narg(within)::text[]))
  AND NOT s.labels ? 'glovebox.build'
  AND (@template::text = '' OR substring(s.template from '^[^:@]*') = @template OR s.snapshot_id = @snapshot_id::text)
  AND coalesce(s.started_at, s.created_at) >= @started_after::timestamptz
  AND NOT EXISTS (
      SELECT FROM jsonb_each_text(@metadata::jsonb) wanted
      WHERE (e.metadata ->> wanted.key) IS DISTINCT FROM wanted.value
        AND NOT coalesce(s.labels @> (@labels::jsonb ->> wanted.key)::jsonb, false))
  AND (@cursor_id::text = '' OR CASE WHEN @ascending::boolean
      THEN (coalesce(s.started_at, s.created_at), s.id) > (@cursor_time::timestamptz, @cursor_id)
      ELSE (coalesce(s.started_at, s.created_at), s.id) < (@cursor_time::timestamptz, @cursor_id) END)
ORDER BY CASE WHEN @ascending THEN coalesce(s.started_at, s.created_at) END, CASE WHEN @ascending THEN s.id END,
    coalesce(s.started_at, s.created_at) DESC, s.id DESC
LIMIT @row_limit;

-- name: ListE2BSandboxesPastRetention :many
SELECT s.tenant_id, s.id FROM e2b_sandboxes e JOIN sandboxes s ON s.id = e.sandbox_id
WHERE e.retention_seconds IS NOT NULL AND s.state = 'paused' AND (@id::text = '' OR s.id = @id)
  AND s.paused_at + make_interval(secs => e.retention_seconds) < now()
ORDER BY random() LIMIT 1000;

-- name: ListE2BSnapshots :many
-- A snapshot's name is "name" or "name:tag". It belongs to the newest that has it.
SELECT s.id, s.name, s.created_at, held.named::boolean AS named FROM snapshots s, LATERAL (
    SELECT s.name <> '' AND NOT EXISTS (
        SELECT FROM snapshots newer WHERE newer.tenant_id = s.tenant_id AND newer.state = 'ready' AND newer.name = s.name
          AND (newer.created_at, newer.id) > (s.created_at, s.id)) AS named) held
WHERE s.tenant_id = @tenant_id AND s.state = 'ready' AND (@sandbox_id::text = '' OR s.sandbox_id = @sandbox_id)
  AND (sqlc.narg(within)::text[] IS NULL OR s.sandbox_id = ANY(sqlc.narg(within)::text[]))
  AND (@name::text = '' OR s.id = @name OR (held.named OR @superseded_too::boolean)
      AND (s.name = @name OR @any_tag::boolean AND split_part(s.name, ':', 1) = @name))
  AND (@cursor_id::text = '' OR (s.created_at, s.id) < (@cursor_time::timestamptz, @cursor_id))
ORDER BY s.created_at DESC, s.id DESC LIMIT @row_limit;

-- name: ResolveE2BTemplate :one
SELECT v.number::integer AS number, coalesce(b.vcpus, 0)::integer AS vcpus, coalesce(b.memory_mib, 0)::integer AS memory_mib,
    coalesce(b.disk_mib, 0)::integer AS disk_mib, coalesce(b.max_vcpus, 0)::integer AS max_vcpus,
    coalesce(b.max_memory_mib, 0)::integer AS max_memory_mib
FROM resolve_template(@tenant_id::text, @reference::text) v LEFT JOIN e2b_builds b ON b.build_id = v.build_id;

-- name: IsTemplate :one
SELECT (visible_template(@tenant_id::text, @name::text) IS NOT NULL)::boolean;
