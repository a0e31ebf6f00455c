-- name: CreatePool :execrows
-- Inserts nothing if the reference leads nowhere. A repeated request finds its own id, and changes nothing.
INSERT INTO pools (id, tenant_id, template, runtime, vcpus, memory_mib, disk_mib, minimum)
SELECT @id, nullif(@tenant_id::text, ''), @template::text, @runtime, @vcpus, @memory_mib, @disk_mib, @minimum
WHERE template_digest(@tenant_id::text, @template::text) IS NOT NULL
ON CONFLICT (id) DO UPDATE SET id = excluded.id;

-- name: GetPool :one
SELECT * FROM pool_states WHERE id = @id;

-- name: ListPools :many
SELECT * FROM pool_states
WHERE (created_at, id) < (@before_time::timestamptz, @before_id::text)
ORDER BY created_at DESC, id DESC LIMIT @row_limit;

-- name: SetPoolMinimum :exec
UPDATE pools SET minimum = @minimum WHERE id = @id;

-- name: DeletePool :execrows
DELETE FROM pools WHERE id = @id;
