-- name: ListPools :many
-- With what the host last said of each. The digest is empty if the reference leads nowhere.
SELECT p.id, p.template, p.runtime, p.vcpus, p.memory_mib, p.disk_mib, p.minimum,
       coalesce(template_digest(coalesce(p.tenant_id, ''), p.template), '')::text AS digest,
       coalesce((SELECT requires || CASE p.runtime WHEN '' THEN implies END FROM resolve_template(coalesce(p.tenant_id, ''), p.template)), '{}')::text[] AS requires,
       coalesce((SELECT memory_mib FROM resolve_template(coalesce(p.tenant_id, ''), p.template)), 0)::integer AS template_memory_mib,
       coalesce(t.state, 'active')::text AS tenant_state,
       coalesce(r.template_digest, '')::text AS ready_digest, coalesce(r.ready, 0)::integer AS ready,
       coalesce(r.taken, 0)::bigint AS taken, coalesce(r.problem, '')::text AS problem
FROM pools p
LEFT JOIN tenants t ON t.id = p.tenant_id
LEFT JOIN pool_hosts r ON r.pool_id = p.id AND r.host_id = @host_id
ORDER BY p.created_at, p.id;

-- name: ReportPool :exec
INSERT INTO pool_hosts (pool_id, host_id, template_digest, ready, taken, problem)
SELECT id, @host_id, @template_digest, @ready, @taken, @problem FROM pools WHERE id = @pool_id FOR KEY SHARE
ON CONFLICT (pool_id, host_id) DO UPDATE SET
    template_digest = excluded.template_digest, ready = excluded.ready, taken = excluded.taken, problem = excluded.problem;
