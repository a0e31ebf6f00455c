-- name: InsertE2BBuild :exec
WITH abandoned AS (
    DELETE FROM e2b_builds old WHERE old.tenant_id = @tenant_id AND old.created_at < now() - interval '1 day'
      AND NOT EXISTS (SELECT FROM builds b WHERE b.id = old.build_id)
      AND NOT EXISTS (SELECT FROM templates t JOIN template_versions v ON v.template_id = t.id
                      WHERE t.tenant_id = old.tenant_id AND v.build_id = old.build_id))
INSERT INTO e2b_builds (id, tenant_id, template, tags, vcpus, memory_mib, disk_mib, max_vcpus, max_memory_mib)
VALUES (@id, @tenant_id, @template, @tags, @vcpus, @memory_mib, @disk_mib, @max_vcpus, @max_memory_mib);

-- name: GetE2BBuild :one
SELECT * FROM e2b_builds WHERE tenant_id = @tenant_id AND template = @template AND id = @id;

-- name: StartE2BBuild :exec
UPDATE e2b_builds SET build_id = @build_id, line_steps = @line_steps WHERE id = @id;

-- name: ListE2BBuilds :many
-- A template's versions, and its builds that made none, newest first. A native build's UUID follows from its id.
WITH known AS (
    SELECT v.build_id, coalesce(nullif(v.build_id, ''), v.id) AS seed, v.number, 'succeeded' AS state, v.created_at AS ended_at,
        coalesce((SELECT b.created_at FROM builds b WHERE b.id = v.build_id), v.created_at) AS created_at,
        ARRAY(SELECT g.tag FROM template_tags g WHERE g.template_id = v.template_id AND g.number = v.number ORDER BY g.tag) AS tags
    FROM template_versions v WHERE v.template_id = visible_template(@tenant_id::text, @template::text)
    UNION ALL
    SELECT b.id, b.id, b.version, b.state, coalesce(b.ended_at, b.started_at, b.created_at), b.created_at, b.tags
    FROM builds b JOIN templates t ON t.id = b.template_id
    WHERE b.tenant_id = @tenant_id AND b.template = @template AND b.state <> 'succeeded')
SELECT coalesce(e.id, md5(k.seed)::uuid::text)::text AS id, k.build_id::text AS build_id, k.number::integer AS number, k.state::text AS state,
    k.created_at::timestamptz AS created_at, k.ended_at::timestamptz AS updated_at, k.tags::text[] AS tags,
    coalesce(e.vcpus, 0)::integer AS vcpus, coalesce(e.memory_mib, 0)::integer AS memory_mib, coalesce(e.disk_mib, 0)::integer AS disk_mib,
    coalesce(e.max_vcpus, 0)::integer AS max_vcpus, coalesce(e.max_memory_mib, 0)::integer AS max_memory_mib
FROM known k LEFT JOIN e2b_builds e ON e.build_id = k.build_id ORDER BY k.number DESC;

-- name: PutE2BFiles :exec
INSERT INTO e2b_files (tenant_id, hash, upload_id) VALUES (@tenant_id, @hash, @upload_id)
ON CONFLICT (tenant_id, hash) DO UPDATE SET upload_id = excluded.upload_id;

-- name: FindE2BFiles :one
SELECT u.id, (u.expires_at > now() + interval '2 hours')::boolean AS lasting
FROM e2b_files f JOIN uploads u ON u.id = f.upload_id WHERE f.tenant_id = @tenant_id AND f.hash = @hash;
