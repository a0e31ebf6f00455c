-- +goose Up
-- Its one row rises with any change of what hosts offer, so schedulers can keep that in memory.
CREATE TABLE fleet_revision (revision bigint NOT NULL);
INSERT INTO fleet_revision VALUES (1);

-- Hosts that may still hold something that is no longer theirs. A row outlasts its object's, whose tenant may be
-- erased before the host is back.
CREATE TABLE departures (
    host_id   text NOT NULL REFERENCES hosts ON DELETE CASCADE,
    object_id text NOT NULL,
    kind      text NOT NULL CHECK (kind IN ('sandbox', 'snapshot')),
    left_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (host_id, object_id)
);

-- Calls that a gateway has sent again. A scheduler that wakes with an earlier try must not act on it.
CREATE TABLE repeated_calls (
    id          text PRIMARY KEY,
    latest_try  integer NOT NULL,
    repeated_at timestamptz NOT NULL DEFAULT now()
);

-- The rollbacks that have begun. One that is asked for again must not undo what was written since.
CREATE TABLE rollbacks (
    sandbox_id text NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    id         text NOT NULL,
    -- The one at which it began, by which failed_changes has its outcome.
    epoch      bigint NOT NULL,
    begun_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (sandbox_id, id)
);

-- +goose StatementBegin
CREATE FUNCTION raise_fleet_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE fleet_revision SET revision = revision + 1;
    RETURN NULL;
END $$;
CREATE TRIGGER raise_fleet_revision
    AFTER UPDATE OF vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, labels, lost_at, removed_at ON hosts
    FOR EACH ROW EXECUTE FUNCTION raise_fleet_revision();
CREATE TRIGGER raise_fleet_revision AFTER INSERT OR UPDATE OR DELETE ON host_runtimes
    EXECUTE FUNCTION raise_fleet_revision();

CREATE FUNCTION note_departure(host text, object text, object_kind text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO departures (host_id, object_id, kind) VALUES (host, object, object_kind)
    ON CONFLICT (host_id, object_id) DO UPDATE SET left_at = now()
$$;

CREATE FUNCTION note_sandbox_departure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM note_departure(OLD.host_id, OLD.id, 'sandbox');
    RETURN NULL;
END $$;
CREATE TRIGGER note_departure AFTER UPDATE OF host_id ON sandboxes
    FOR EACH ROW WHEN (OLD.host_id <> NEW.host_id) EXECUTE FUNCTION note_sandbox_departure();

-- Counts the sandboxes and snapshots that would be harmed if the host went now. A drain is over when there are none.
CREATE FUNCTION held_only_by(host text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (SELECT count(*) FROM sandboxes WHERE host_id = host
            AND state IN ('running', 'unreachable', 'creating', 'pausing', 'resuming', 'rolling_back', 'moving'))
         + (SELECT count(*) FROM sandboxes WHERE host_id = host AND state = 'paused' AND stored_key = '')
         + (SELECT count(*) FROM sandboxes WHERE repair_at IS NOT NULL AND pending_origin = host AND host_id <> host)
         + (SELECT count(*) FROM snapshots WHERE host_id = host AND state IN ('creating', 'ready') AND stored_key = '')
$$;
-- +goose StatementEnd

-- A host is told that a sandbox has moved only once it is settled elsewhere, since until then it may come back.
CREATE OR REPLACE VIEW assignments WITH (security_barrier) AS
    SELECT 'sandbox' AS kind, id, state, epoch, policy_revision + revision AS policy_version, stored_key <> '' AS stored
    FROM sandboxes JOIN library_revisions USING (tenant_id)
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15) COLLATE "default"
    UNION ALL
    SELECT 'snapshot', id, state, 0, 0, stored_key <> '' FROM snapshots
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15) COLLATE "default"
    UNION ALL
    SELECT d.kind, d.object_id,
           CASE WHEN s.id IS NULL THEN 'deleted' WHEN s.state IN ('failed', 'deleted') THEN s.state ELSE 'moved' END,
           coalesce(s.epoch, 0), 0, false
    FROM departures d LEFT JOIN sandboxes s ON s.id = d.object_id
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND d.host_id = substr(current_user::text, 15) COLLATE "default"
      AND d.host_id IS DISTINCT FROM s.host_id AND d.host_id IS DISTINCT FROM s.pending_origin
      AND NOT EXISTS (SELECT FROM snapshots n WHERE n.id = d.object_id);
