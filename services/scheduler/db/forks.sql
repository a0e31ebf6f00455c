-- name: InsertChildren :exec
INSERT INTO sandboxes (
    id, tenant_id, host_id, state, reserved, repair_at, template, template_digest, parent_id, fork_id,
    runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib,
    timeout_seconds, idle_timeout_seconds, on_timeout, auto_resume, env, labels, host_labels, created_by, policy, volumes)
SELECT unnest(sqlc.arg(child_ids)::text[]), p.tenant_id, p.host_id, 'creating', true,
       now() + sqlc.arg(repair_after)::interval, p.template, p.template_digest, p.id, sqlc.arg(fork_id)::text,
       p.runtime, p.isolation, p.capabilities, p.requires, p.vcpus, p.memory_mib, p.disk_mib,
       allowed_timeout(p.tenant_id, sqlc.arg(timeout_seconds)::integer, sqlc.arg(timeout_chosen)::boolean, 0),
       p.idle_timeout_seconds, p.on_timeout, p.auto_resume, p.env, @labels, p.host_labels, @created_by, @policy, p.volumes
FROM sandboxes p WHERE p.id = @parent_id;

-- name: ListChildren :many
SELECT sqlc.embed(sandboxes), hosts.address, (hosts.lost_at IS NOT NULL)::boolean AS host_lost
FROM sandboxes JOIN hosts ON hosts.id = host_id
WHERE fork_id = sqlc.arg(fork_id)::text ORDER BY sandboxes.id;

-- name: ListUnfinishedForks :many
SELECT DISTINCT fork_id::text FROM sandboxes
WHERE repair_at IS NOT NULL AND state = 'creating' AND fork_id IS NOT NULL
  AND parent_id = sqlc.arg(parent_id)::text AND host_id = @host_id;

-- name: SettleFork :execrows
-- Starts every child's life, or none if one has been deleted meanwhile.
WITH children AS MATERIALIZED (
    SELECT s.id, s.state FROM sandboxes s WHERE s.fork_id = sqlc.arg(fork_id)::text ORDER BY s.id FOR UPDATE
)
UPDATE sandboxes SET
    state = 'running', repair_at = NULL, started_at = now(), expires_at = now() + make_interval(secs => timeout_seconds)
WHERE id IN (SELECT children.id FROM children)
  AND NOT EXISTS (SELECT FROM children WHERE children.state <> 'creating');

-- name: AbandonFork :exec
WITH abandoned AS (
    UPDATE sandboxes SET
        state = 'deleting', reason = 'the fork failed: ' || sqlc.arg(problem_detail)::text, epoch = epoch + 1,
        repair_at = now() + sqlc.arg(repair_after)::interval
    WHERE id IN (SELECT s.id FROM sandboxes s WHERE s.fork_id = sqlc.arg(fork_id)::text AND s.state = 'creating'
                 ORDER BY s.id FOR UPDATE)
    RETURNING id
)
INSERT INTO failed_changes (object_id, epoch, code, detail)
SELECT abandoned.id, 1, @problem_code, @problem_detail FROM abandoned;
