-- +goose Up
-- The paused sandboxes, snapshots and volumes that the object store has, or is being sent. Neither table refers to
-- tenants, since a deleted tenant's objects are collected through them.
CREATE TABLE stored_states (
    key        text PRIMARY KEY,
    tenant_id  text NOT NULL,
    -- A sandbox, a snapshot or a volume.
    owner_id   text NOT NULL,
    -- Each once, the index included.
    chunks     bytea[] NOT NULL,
    -- Until then it stays though no row holds its key. Every step of an upload moves this on.
    kept_until timestamptz NOT NULL
);

-- A chunk's row is there before its object may be written, and goes only after the object has.
CREATE TABLE stored_chunks (
    tenant_id    text NOT NULL,
    digest       bytea NOT NULL,
    states       integer NOT NULL CHECK (states >= 0),
    -- When a state last let go of it.
    released_at  timestamptz,
    -- When a scheduler last found its object.
    seen_at      timestamptz,
    -- Until then a removal that was never confirmed may still reach the store.
    doomed_until timestamptz,
    PRIMARY KEY (tenant_id, digest)
);
CREATE INDEX stored_chunks_unused ON stored_chunks (released_at) WHERE states = 0;

CREATE INDEX sandboxes_by_stored_key ON sandboxes (stored_key) WHERE stored_key <> '';
CREATE INDEX snapshots_by_stored_key ON snapshots (stored_key) WHERE stored_key <> '';

CREATE VIEW stored_keys_in_use AS
    SELECT stored_key AS key FROM sandboxes WHERE stored_key <> '' AND ended_at IS NULL
    UNION ALL
    SELECT stored_key FROM snapshots WHERE stored_key <> '' AND state <> 'deleted';

-- The live sandboxes and snapshots of each host that is not lost. They decide whose objects it may reach.
CREATE VIEW served_objects AS
    SELECT o.* FROM (
        SELECT 'sandbox' AS kind, id, tenant_id, host_id, template_digest FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted'
        UNION ALL
        SELECT 'snapshot', id, tenant_id, host_id, template_digest FROM snapshots WHERE state IN ('creating', 'ready')
    ) o JOIN hosts h ON h.id = o.host_id AND h.lost_at IS NULL;
