-- name: GetQuota :one
SELECT * FROM quotas WHERE tenant_id = @tenant_id;

-- name: SetQuota :one
UPDATE quotas SET
    sandboxes = @sandboxes, vcpus = @vcpus, memory_mib = @memory_mib, storage_mib = @storage_mib, builds = @builds,
    lifetime_seconds = @lifetime_seconds, requests_per_second = @requests_per_second
WHERE tenant_id = @tenant_id
RETURNING *;
