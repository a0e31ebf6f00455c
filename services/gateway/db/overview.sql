-- name: GetFleetLevels :one
SELECT sqlc.embed(fleet_levels), (SELECT count(*) FROM tenants) AS tenants, now()::timestamptz AS now FROM fleet_levels;

-- name: SampleFleet :exec
INSERT INTO fleet_samples AS known
SELECT date_trunc('minute', now()), l.* FROM fleet_levels l
ON CONFLICT (time) DO UPDATE SET
    running = greatest(known.running, excluded.running), paused = greatest(known.paused, excluded.paused),
    hosts = greatest(known.hosts, excluded.hosts), ready_hosts = greatest(known.ready_hosts, excluded.ready_hosts),
    reserved_vcpus = greatest(known.reserved_vcpus, excluded.reserved_vcpus),
    reserved_memory_mib = greatest(known.reserved_memory_mib, excluded.reserved_memory_mib),
    vcpus = greatest(known.vcpus, excluded.vcpus), memory_mib = greatest(known.memory_mib, excluded.memory_mib);

-- name: TidyFleetFigures :exec
-- One gateway at a time, since two could lock the same rows in different orders.
WITH turn AS (
    SELECT pg_try_advisory_xact_lock(hashtext('fleet figures')) AS ours, now() - interval '31 days' AS oldest
), old_samples AS (
    DELETE FROM fleet_samples s WHERE (SELECT ours FROM turn) AND s.time < (SELECT oldest FROM turn)
), old_errors AS (
    DELETE FROM fleet_errors e WHERE (SELECT ours FROM turn) AND e.summed AND e.time < (SELECT oldest FROM turn)
), single_errors AS (
    DELETE FROM fleet_errors f WHERE (SELECT ours FROM turn) AND NOT f.summed AND f.time < date_trunc('minute', now())
    RETURNING f.time, f.action, f.code, f.request, f.count
), summed_errors AS (
    INSERT INTO fleet_errors (time, action, code, request, count, summed)
    SELECT max(g.time), g.action, g.code, g.request, sum(g.count), true FROM single_errors g
    GROUP BY date_trunc('minute', g.time), g.action, g.code, g.request
), old_starts AS (
    DELETE FROM fleet_starts o WHERE (SELECT ours FROM turn) AND o.summed AND o.time < (SELECT oldest FROM turn)
), single AS (
    DELETE FROM fleet_starts n WHERE (SELECT ours FROM turn) AND NOT n.summed AND n.time < date_trunc('minute', now())
    RETURNING n.time, n.bucket, n.count
)
INSERT INTO fleet_starts (time, bucket, count, summed)
SELECT date_trunc('minute', single.time), single.bucket, sum(single.count), true FROM single GROUP BY 1, 2;

-- name: ListFleetLevels :many
SELECT floor(extract(epoch FROM time - @since::timestamptz) / @step_seconds::integer)::integer AS step,
       max(running)::bigint AS running, max(paused)::bigint AS paused, max(hosts)::bigint AS hosts, max(ready_hosts)::bigint AS ready_hosts,
       max(reserved_vcpus)::bigint AS reserved_vcpus, max(reserved_memory_mib)::bigint AS reserved_memory_mib,
       max(vcpus)::bigint AS vcpus, max(memory_mib)::bigint AS memory_mib
FROM fleet_samples WHERE time >= @since::timestamptz GROUP BY 1;

-- name: ListFleetStarts :many
SELECT floor(extract(epoch FROM time - @since::timestamptz) / @step_seconds::integer)::integer AS step, bucket, sum(count)::bigint AS count
FROM fleet_starts WHERE summed = ANY('{false,true}'::boolean[]) AND time >= @since::timestamptz GROUP BY 1, 2;

-- name: ListFleetErrors :many
SELECT floor(extract(epoch FROM time - @since::timestamptz) / @step_seconds::integer)::integer AS step,
       coalesce(sum(count) FILTER (WHERE action = 'sandbox.failed'), 0)::bigint AS sandboxes,
       coalesce(sum(count) FILTER (WHERE request), 0)::bigint AS requests
FROM fleet_errors WHERE time >= @since::timestamptz GROUP BY 1;

-- name: ListCommonErrors :many
SELECT action, code, sum(count)::bigint AS count, max(time)::timestamptz AS last_at
FROM fleet_errors WHERE time >= @since::timestamptz GROUP BY action, code ORDER BY 3 DESC, 4 DESC LIMIT 10;
