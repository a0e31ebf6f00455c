-- name: UpsertHost :exec
INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib)
VALUES (@id, @address, @vcpus, @memory_mib, @disk_mib, @vcpu_capacity, @memory_capacity_mib)
ON CONFLICT (id) DO UPDATE SET
    address = excluded.address, vcpus = excluded.vcpus, memory_mib = excluded.memory_mib, disk_mib = excluded.disk_mib,
    vcpu_capacity = excluded.vcpu_capacity, memory_capacity_mib = excluded.memory_capacity_mib,
    accepting = true, silent_since = NULL, registered_at = now();

-- name: ClearHostRuntimes :exec
DELETE FROM host_runtimes WHERE host_id = @host_id;

-- name: AddHostRuntime :exec
INSERT INTO host_runtimes (host_id, runtime, isolation, capabilities, min_memory_mib)
VALUES (@host_id, @runtime, @isolation, coalesce(sqlc.arg(capabilities)::text[], '{}'), @min_memory_mib);

-- name: StopAccepting :exec
UPDATE hosts SET accepting = false WHERE id = @id;

-- name: ListOffers :many
SELECT sqlc.embed(hosts), runtime, isolation, capabilities, min_memory_mib,
       coalesce(silent_since < now() - sqlc.arg(grace)::interval, false)::boolean AS lost
FROM hosts JOIN host_runtimes ON host_id = id;

-- name: LockHost :one
SELECT sqlc.embed(hosts), coalesce(silent_since < now() - sqlc.arg(grace)::interval, false)::boolean AS lost
FROM hosts WHERE id = @id FOR NO KEY UPDATE;

-- name: ListHostsToWatch :many
SELECT id, address,
       (silent_since IS NOT NULL
        OR EXISTS (SELECT FROM sandboxes WHERE host_id = hosts.id AND state = 'unreachable'))::boolean AS suspect
FROM hosts;

-- name: ListHostAddresses :many
SELECT address FROM hosts;

-- name: NoteHostSilent :exec
UPDATE hosts SET silent_since = now() WHERE id = @id AND silent_since IS NULL;

-- name: NoteHostAnswered :exec
UPDATE hosts SET silent_since = NULL WHERE id = @id AND silent_since IS NOT NULL;

-- name: MarkUnreachable :execrows
UPDATE sandboxes SET state = 'unreachable', reason = 'its host does not answer'
WHERE id IN (SELECT s.id FROM sandboxes s JOIN hosts h ON h.id = s.host_id
             WHERE h.id = @host_id AND h.silent_since < now() - sqlc.arg(grace)::interval
               AND s.state = 'running' AND s.ended_at IS NULL
             ORDER BY s.id FOR UPDATE OF s);

-- name: MarkReachable :exec
UPDATE sandboxes SET state = 'running', reason = ''
WHERE id IN (SELECT s.id FROM sandboxes s WHERE s.host_id = @host_id AND s.state = 'unreachable'
             ORDER BY s.id FOR UPDATE);

-- name: ListAwakeSandboxes :many
SELECT id FROM sandboxes WHERE host_id = @host_id AND ended_at IS NULL AND state <> 'paused' ORDER BY id;
