-- +goose Up
-- Signs the certificates of services and hosts. Whoever changes the hosts' roles holds its one row.
CREATE TABLE authority (
    only_one    boolean PRIMARY KEY DEFAULT true CHECK (only_one),
    certificate bytea NOT NULL,
    private_key sealed NOT NULL
);

CREATE TABLE join_tokens (
    id         text PRIMARY KEY,
    name       text NOT NULL,
    -- SHA-256 of the token's random part.
    hash       bytea NOT NULL UNIQUE,
    uses       integer NOT NULL,
    used       integer NOT NULL DEFAULT 0 CHECK (used <= uses),
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);

-- A host has a row here once it has joined, and one in hosts once it has also registered.
CREATE TABLE host_identities (
    id                     text PRIMARY KEY,
    -- The last that it spent.
    join_token_id          text REFERENCES join_tokens,
    -- Of the passwords that the host made up, as Postgres and Redis keep them.
    postgres_verifier      text NOT NULL,
    redis_hash             bytea NOT NULL,
    certificate_expires_at timestamptz NOT NULL,
    joined_at              timestamptz NOT NULL DEFAULT now(),
    -- For a host that is removed before it has registered.
    removed_at             timestamptz
);

CREATE VIEW removed_hosts AS
    SELECT id FROM hosts WHERE removed_at IS NOT NULL
    UNION ALL
    SELECT id FROM host_identities WHERE removed_at IS NOT NULL;

-- The hosts that admins see, with zeros for one that has not registered.
CREATE VIEW fleet_hosts AS
    SELECT known.id, (h.id IS NOT NULL)::boolean AS registered,
           coalesce(h.address, '')::text AS address, coalesce(h.version, '')::text AS version, coalesce(h.labels, '{}')::jsonb AS labels,
           coalesce(h.vcpus, 0)::integer AS vcpus, coalesce(h.memory_mib, 0)::bigint AS memory_mib, coalesce(h.disk_mib, 0)::bigint AS disk_mib,
           coalesce(h.vcpu_capacity, 0)::integer AS vcpu_capacity, coalesce(h.memory_capacity_mib, 0)::bigint AS memory_capacity_mib,
           coalesce(h.reserved_vcpus, 0)::integer AS reserved_vcpus, coalesce(h.reserved_memory_mib, 0)::bigint AS reserved_memory_mib,
           coalesce(h.accepting, false)::boolean AS accepting, coalesce(h.cordoned, false)::boolean AS cordoned,
           coalesce(h.draining, false)::boolean AS draining, h.silent_since, h.lost_at,
           coalesce(i.join_token_id, '')::text AS join_token_id, coalesce(i.joined_at, h.registered_at)::timestamptz AS joined_at,
           i.certificate_expires_at,
           (SELECT count(*) FROM sandboxes s WHERE s.host_id = h.id AND s.state IN (
               'running', 'unreachable', 'creating', 'pausing', 'resuming', 'rolling_back', 'moving', 'deleting'))::bigint AS running,
           (SELECT count(*) FROM sandboxes s WHERE s.host_id = h.id AND s.state = 'paused')::bigint AS paused,
           (SELECT count(*) FROM snapshots n WHERE n.host_id = h.id AND n.state = 'ready')::bigint AS snapshots
    FROM (SELECT id FROM hosts UNION SELECT id FROM host_identities) known
    LEFT JOIN hosts h ON h.id = known.id LEFT JOIN host_identities i ON i.id = known.id
    WHERE h.removed_at IS NULL AND (h.id IS NOT NULL OR i.removed_at IS NULL);

-- The last import of each template that comes with Glovebox, so that an unchanged file is not read again.
CREATE TABLE shipped_templates (
    name   text PRIMARY KEY,
    -- The file's size and time.
    source text NOT NULL,
    digest text NOT NULL
);
