-- name: CountSandboxes :many
SELECT state, runtime, count(*) FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted' GROUP BY state, runtime;

-- name: ListHostReservations :many
SELECT id, reserved_vcpus, vcpu_capacity, reserved_memory_mib, memory_capacity_mib FROM hosts WHERE removed_at IS NULL;
