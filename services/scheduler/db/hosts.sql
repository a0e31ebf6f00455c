-- name: UpsertHost :execrows
-- A cordon outlasts a restart, and a loss does not.
INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, labels, version)
VALUES (@id, @address, @vcpus, @memory_mib, @disk_mib, @vcpu_capacity, @memory_capacity_mib, @labels, @version)
ON CONFLICT (id) DO UPDATE SET
    address = excluded.address, vcpus = excluded.vcpus, memory_mib = excluded.memory_mib, disk_mib = excluded.disk_mib,
    vcpu_capacity = excluded.vcpu_capacity, memory_capacity_mib = excluded.memory_capacity_mib,
    labels = excluded.labels, version = excluded.version,
    accepting = true, silent_since = NULL, silent_seconds = 0, lost_at = NULL, registered_at = now()
WHERE hosts.removed_at IS NULL;

-- name: ClearHostRuntimes :exec
DELETE FROM host_runtimes WHERE host_id = @host_id;

-- name: AddHostRuntime :exec
INSERT INTO host_runtimes (host_id, runtime, isolation, capabilities, min_memory_mib, memory_builds)
VALUES (@host_id, @runtime, @isolation, coalesce(sqlc.arg(capabilities)::text[], '{}'), @min_memory_mib,
        coalesce(sqlc.arg(memory_builds)::text[], '{}'));

-- name: StopAccepting :exec
UPDATE hosts SET accepting = false WHERE id = @id;

-- name: GetFleetRevision :one
SELECT revision FROM fleet_revision;

-- name: ListOffers :many
-- Only what changes with the fleet's revision.
SELECT host_id, labels, (lost_at IS NOT NULL)::boolean AS lost, runtime, isolation, capabilities, memory_builds,
       least(vcpus, vcpu_capacity)::bigint AS max_vcpus, min_memory_mib,
       least(memory_mib, memory_capacity_mib)::bigint AS max_memory_mib, disk_mib AS max_disk_mib
FROM hosts JOIN host_runtimes ON host_id = id WHERE removed_at IS NULL ORDER BY host_id, runtime;

-- name: ReadHosts :many
SELECT sqlc.embed(hosts), coalesce(now() - silent_since, '0')::interval AS silence,
       (SELECT count(*) FROM sandboxes s WHERE s.host_id = hosts.id AND s.state IN ('creating', 'resuming', 'moving')) AS starts,
       (SELECT revision FROM fleet_revision)::bigint AS revision
FROM hosts WHERE hosts.id = ANY(sqlc.arg(ids)::text[]);

-- name: ListHostsWithRoom :many
SELECT id FROM hosts
WHERE accepting AND NOT cordoned AND lost_at IS NULL AND silent_since IS NULL
  AND reserved_vcpus + sqlc.arg(vcpus)::bigint <= vcpu_capacity
  AND reserved_memory_mib + sqlc.arg(memory_mib)::bigint <= memory_capacity_mib;

-- name: GetHost :one
SELECT sqlc.embed(hosts), coalesce(now() - silent_since, '0')::interval AS silence FROM hosts WHERE id = @id;

-- name: LockHost :one
SELECT sqlc.embed(hosts), coalesce(now() - silent_since, '0')::interval AS silence
FROM hosts WHERE id = @id FOR NO KEY UPDATE;

-- name: LockHosts :exec
SELECT FROM hosts WHERE id = ANY(sqlc.arg(ids)::text[]) ORDER BY id FOR NO KEY UPDATE;

-- name: ListAwakeSandboxes :many
SELECT id FROM sandboxes
WHERE host_id = @host_id
  AND state IN ('running', 'unreachable', 'creating', 'pausing', 'resuming', 'rolling_back', 'moving', 'deleting')
ORDER BY id;

-- name: CordonHost :execrows
UPDATE hosts SET cordoned = true, draining = draining OR sqlc.arg(drain)::boolean WHERE id = @id AND removed_at IS NULL;

-- name: UncordonHost :execrows
UPDATE hosts SET cordoned = false, draining = false, lost_at = CASE WHEN silent_since IS NOT NULL THEN lost_at END
WHERE id = @id AND removed_at IS NULL;

-- name: DeclareHostLost :execrows
UPDATE hosts SET cordoned = true, lost_at = coalesce(lost_at, now()) WHERE id = @id AND removed_at IS NULL;

-- name: CountHeldOnlyBy :one
SELECT held_only_by(sqlc.arg(host_id)::text)::bigint;

-- name: RemoveHost :exec
UPDATE hosts SET removed_at = coalesce(removed_at, now()), lost_at = coalesce(lost_at, now()), draining = false
WHERE id = @id;

-- name: ListUnfinishedRemovals :many
SELECT id FROM hosts WHERE removed_at IS NOT NULL AND held_only_by(id) > 0;
