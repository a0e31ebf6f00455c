-- +goose Up
CREATE TABLE pools (
    id         text PRIMARY KEY,
    -- Whose view of the templates counts. With none, that is the shared ones.
    tenant_id  text REFERENCES tenants ON DELETE CASCADE,
    -- A reference, so the pool follows a tag.
    template   text NOT NULL,
    -- Empty or zero is what a request that leaves it out gets.
    runtime    text NOT NULL DEFAULT '',
    vcpus      integer NOT NULL DEFAULT 0,
    memory_mib integer NOT NULL DEFAULT 0,
    disk_mib   integer NOT NULL DEFAULT 0,
    -- On each host that can run it.
    minimum    integer NOT NULL CHECK (minimum >= 0),
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX pools_by_shape ON pools (coalesce(tenant_id, ''), template, runtime, vcpus, memory_mib, disk_mib);

-- What each host last said of a pool.
CREATE TABLE pool_hosts (
    pool_id         text NOT NULL REFERENCES pools ON DELETE CASCADE,
    host_id         text NOT NULL REFERENCES hosts ON DELETE CASCADE,
    template_digest text NOT NULL,
    ready           integer NOT NULL,
    taken           bigint NOT NULL,
    problem         text NOT NULL,
    PRIMARY KEY (pool_id, host_id)
);

-- Counts neither a host that is down nor machines of a version that the reference has left.
CREATE VIEW pool_states AS
    SELECT p.*, figures.ready, figures.taken, figures.problem
    FROM pools p, LATERAL (
        SELECT coalesce(sum(r.ready) FILTER (WHERE r.template_digest = template_digest(coalesce(p.tenant_id, ''), p.template)), 0)::bigint AS ready,
               coalesce(sum(r.taken), 0)::bigint AS taken,
               coalesce(max(r.problem), '')::text AS problem
        FROM pool_hosts r JOIN hosts h ON h.id = r.host_id
        WHERE r.pool_id = p.id AND h.accepting AND h.silent_since IS NULL AND h.lost_at IS NULL
    ) AS figures;
