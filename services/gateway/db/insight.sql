-- name: GetDatabaseSnapshot :one
SELECT pg_current_snapshot()::text;

-- name: ListChangedSandboxes :many
-- Those that were last changed between two snapshots of the database. The upper bound passes over rows that were
-- restored from another cluster, whose transactions may be far ahead.
SELECT * FROM sandboxes
WHERE tenant_id = @tenant_id AND changed_in >= pg_snapshot_xmin(sqlc.arg(since)::text::pg_snapshot)::text::bigint
  AND changed_in < pg_snapshot_xmax(sqlc.arg(until)::text::pg_snapshot)::text::bigint
  AND NOT pg_visible_in_snapshot(changed_in::text::xid8, sqlc.arg(since)::text::pg_snapshot)
  AND pg_visible_in_snapshot(changed_in::text::xid8, sqlc.arg(until)::text::pg_snapshot)
  AND (sqlc.narg(within)::text[] IS NULL OR id = ANY(sqlc.narg(within)::text[]))
  AND (changed_in, id) > (@after_change::bigint, @after_id::text)
ORDER BY changed_in, id LIMIT @row_limit;

-- name: ListRelatives :many
-- Nearest first, since the walk goes outwards and ends at the limit.
WITH RECURSIVE family (id, parent) AS (
    SELECT r.id, r.parent FROM relatives r WHERE r.id = @sandbox_id::text
    UNION
    SELECT near.id, near.parent FROM family f, LATERAL (
        SELECT up.id, up.parent, up.tenant_id, up.sandbox_id FROM relatives up WHERE up.id = f.parent
        UNION ALL
        SELECT down.id, down.parent, down.tenant_id, down.sandbox_id FROM relatives down
        WHERE down.parent = f.id AND (down.state <> 'deleted' OR (SELECT true FROM relatives below WHERE below.parent = down.id LIMIT 1))
    ) AS near
    WHERE near.tenant_id = @tenant_id::text AND (sqlc.narg(within)::text[] IS NULL OR near.sandbox_id = ANY(sqlc.narg(within)::text[]))
)
SELECT r.id, r.kind, coalesce(r.parent, '')::text AS parent, r.state, r.name, r.labels, r.created_at
FROM relatives r WHERE r.id = ANY(ARRAY(SELECT f.id FROM family f LIMIT @row_limit::integer))
ORDER BY r.created_at, r.id;

-- name: SumConnections :many
SELECT substr(e.action, 9)::text AS decision, coalesce(e.details ->> 'host', '')::text AS host,
       coalesce((e.details ->> 'port')::integer, 0)::integer AS port, sum(coalesce((e.details ->> 'count')::bigint, 1))::bigint AS count,
       min(e.time)::timestamptz AS first_at, max(e.time)::timestamptz AS last_at,
       (array_agg(coalesce(e.details ->> 'method', '') ORDER BY e.time DESC))[1]::text AS method,
       (array_agg(coalesce(e.details ->> 'path', '') ORDER BY e.time DESC))[1]::text AS path,
       (array_agg(coalesce(e.details ->> 'reason', '') ORDER BY e.time DESC))[1]::text AS reason
FROM (
    SELECT a.action, a.time, a.details FROM audit_events a
    WHERE a.tenant_id = @tenant_id AND a.sandbox_id = @sandbox_id AND a.sandbox_id <> ''
      AND a.action IN ('network.allowed', 'network.blocked', 'network.asked', 'network.would_block')
    ORDER BY a.time DESC LIMIT 10000
) AS e
GROUP BY 1, 2, 3 ORDER BY 6 DESC, 2, 3, 1 LIMIT @row_limit;

-- name: NameActors :many
SELECT ('key:' || k.id)::text AS actor, k.name FROM api_keys k WHERE k.tenant_id = @tenant_id::text AND k.id = ANY(@key_ids::text[])
UNION ALL
SELECT ('user:' || u.id)::text, u.email FROM users u JOIN memberships m ON m.user_id = u.id
WHERE m.tenant_id = @tenant_id::text AND u.id = ANY(@user_ids::text[]);

-- name: ListOwnPools :many
-- A shared pool does not serve a tenant whose own template hides the shared one.
SELECT * FROM pool_states
WHERE (tenant_id = @tenant_id::text OR tenant_id IS NULL AND template_digest(@tenant_id::text, template) = template_digest('', template))
  AND (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: ListQuotas :many
SELECT sqlc.embed(tenants), sqlc.embed(quotas) FROM tenants JOIN quotas ON quotas.tenant_id = tenants.id
WHERE (strpos(lower(tenants.name), lower(@search::text)) > 0 OR tenants.id = @search::text)
  AND (tenants.created_at, tenants.id) < (@before_time::timestamptz, @before_id::text)
ORDER BY tenants.created_at DESC, tenants.id DESC LIMIT @row_limit;
