-- +goose Up
CREATE TABLE volumes (
    id                text PRIMARY KEY,
    tenant_id         text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name              text NOT NULL,
    -- What the quota counts, and what its host lets it hold.
    size_mib          integer NOT NULL CHECK (size_mib > 0),
    -- A smaller size that the host is held to already, and that counts once the contents are known to fit.
    shrink_to_mib     integer,
    used_bytes        bigint NOT NULL DEFAULT 0,

    -- The one host on which it can be used, if any, and the last that was.
    host_id           text REFERENCES hosts,
    last_host_id      text NOT NULL DEFAULT '',
    -- Rises whenever its host, or what is asked of that host, changes.
    epoch             bigint NOT NULL DEFAULT 0,
    -- Set before anything may write to it there. Until then the stored state is all there is, and it may go anywhere.
    written           boolean NOT NULL DEFAULT false CHECK (host_id IS NOT NULL OR NOT written),
    written_at        timestamptz,
    -- The host is being asked for its last word.
    releasing         boolean NOT NULL DEFAULT false CHECK (written OR NOT releasing),
    -- What was written is out of reach: the host is lost, or has no copy.
    lost              boolean NOT NULL DEFAULT false CHECK (written OR NOT lost),
    -- A copy up to this epoch holds changes that were given up, and must not come back.
    void_epoch        bigint NOT NULL DEFAULT 0,
    reverted_at       timestamptz,

    -- Its latest state in the object store. With no key that state is empty.
    stored_key        text NOT NULL DEFAULT '',
    stored_epoch      bigint NOT NULL DEFAULT 0,
    stored_revision   bigint NOT NULL DEFAULT 0,
    stored_bytes      bigint NOT NULL DEFAULT 0,
    saved_at          timestamptz,
    -- Why the last save failed, and when the next may begin.
    transfer_problem  text NOT NULL DEFAULT '',
    transfer_failures integer NOT NULL DEFAULT 0,
    transfer_at       timestamptz NOT NULL DEFAULT now(),

    used_at           timestamptz NOT NULL DEFAULT now(),
    -- When a scheduler next looks at it on its host.
    check_at          timestamptz NOT NULL DEFAULT now(),
    created_by        text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    deleted_at        timestamptz CHECK (deleted_at IS NULL OR host_id IS NULL AND stored_key = '')
);
CREATE UNIQUE INDEX volumes_by_name ON volumes (tenant_id, name) WHERE deleted_at IS NULL;
CREATE INDEX volumes_by_tenant ON volumes (tenant_id, created_at, id);
CREATE INDEX volumes_by_host ON volumes (host_id) WHERE host_id IS NOT NULL;
CREATE INDEX volumes_by_stored_key ON volumes (stored_key) WHERE stored_key <> '';
CREATE TRIGGER require_active_tenant BEFORE INSERT ON volumes FOR EACH ROW EXECUTE FUNCTION require_active_tenant();

-- The hosts that may have a copy. A row outlasts its volume's, whose tenant may be erased before the host is back.
CREATE TABLE volume_copies (
    volume_id text NOT NULL,
    host_id   text NOT NULL REFERENCES hosts ON DELETE CASCADE,
    epoch     bigint NOT NULL,
    -- Unset while the volume is on that host.
    drop_at   timestamptz,
    PRIMARY KEY (volume_id, host_id)
);
CREATE INDEX volume_copies_to_drop ON volume_copies (drop_at) WHERE drop_at IS NOT NULL;

-- A list of {volume, name, path, read_only}, which never changes.
ALTER TABLE sandboxes ADD volumes jsonb NOT NULL DEFAULT '[]';

-- The same by volume, for sandboxes that have not ended.
CREATE TABLE volume_mounts (
    volume_id  text NOT NULL,
    sandbox_id text NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    PRIMARY KEY (volume_id, sandbox_id)
);
CREATE INDEX volume_mounts_by_sandbox ON volume_mounts (sandbox_id);

-- The sandboxes that are not paused. One that pins a volume keeps it on its host. One that is leaving is in a drain's
-- move, and has no new host yet.
CREATE VIEW volume_users AS
    SELECT m.volume_id, m.sandbox_id, (s.pending_step <> 'upload')::boolean AS pins,
           (s.pending_step IN ('pause', 'upload'))::boolean AS leaving
    FROM volume_mounts m JOIN sandboxes s ON s.id = m.sandbox_id WHERE s.reserved;

-- Null for all of the tenant's.
ALTER TABLE tokens ADD volumes text[];

-- +goose StatementBegin
-- Brings a sandbox's volumes to its host. If one cannot come, it fails with the error on which a scheduler clears the
-- way. What a host reports has happened already, so for that it takes what it can.
CREATE FUNCTION take_volumes(sandbox text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s sandboxes;
    v volumes;
    here boolean;
BEGIN
    SELECT * INTO s FROM sandboxes WHERE id = sandbox;
    FOR v IN SELECT * FROM volumes WHERE id IN (SELECT volume_id FROM volume_mounts WHERE sandbox_id = sandbox)
             ORDER BY id FOR NO KEY UPDATE LOOP
        here := v.host_id IS NOT DISTINCT FROM s.host_id;
        IF v.deleted_at IS NULL AND NOT v.lost AND (here OR NOT v.written) AND NOT EXISTS (
            SELECT FROM volume_users u WHERE u.volume_id = v.id AND u.sandbox_id <> sandbox
              AND (u.pins AND NOT here OR u.leaving AND s.state <> 'moving'))
        THEN
            UPDATE volumes SET host_id = s.host_id, epoch = epoch + (releasing OR NOT here)::integer, releasing = false, used_at = now()
            WHERE id = v.id;
        ELSIF s.state <> 'running' THEN
            RAISE check_violation USING MESSAGE = 'a volume cannot come to the host', CONSTRAINT = 'volume_away',
                DETAIL = v.id || ' ' || s.host_id;
        END IF;
    END LOOP;
END $$;

-- So no code path can start a sandbox apart from its volumes.
CREATE FUNCTION keep_mounts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        INSERT INTO volume_mounts SELECT DISTINCT mount ->> 'volume', NEW.id FROM jsonb_array_elements(NEW.volumes) mount;
    END IF;
    IF NEW.ended_at IS NOT NULL THEN
        DELETE FROM volume_mounts WHERE sandbox_id = NEW.id;
    ELSIF NEW.reserved AND NEW.state <> 'deleting' AND NEW.pending_step <> 'upload'
        AND (TG_OP = 'INSERT' OR NOT OLD.reserved OR OLD.pending_step = 'upload' OR OLD.host_id <> NEW.host_id)
    THEN
        PERFORM take_volumes(NEW.id);
    END IF;
    RETURN NULL;
END $$;
-- By its name it fires between keep_host_reservations and keep_quota, which is the order of the locks.
CREATE TRIGGER keep_mounts AFTER INSERT OR UPDATE OF reserved, host_id, pending_step, ended_at ON sandboxes
    FOR EACH ROW WHEN (NEW.volumes <> '[]') EXECUTE FUNCTION keep_mounts();

CREATE FUNCTION note_volume_host() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.last_host_id := NEW.host_id;
    RETURN NEW;
END $$;
CREATE TRIGGER note_host BEFORE UPDATE OF host_id ON volumes
    FOR EACH ROW WHEN (NEW.host_id IS NOT NULL) EXECUTE FUNCTION note_volume_host();

-- A copy that is the stored state stays for a day, since it saves a download. Any other goes at once.
CREATE FUNCTION keep_volume_copies() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.host_id IS NOT NULL THEN
        INSERT INTO volume_copies VALUES (NEW.id, NEW.host_id, NEW.epoch)
        ON CONFLICT (volume_id, host_id) DO UPDATE SET epoch = excluded.epoch, drop_at = NULL;
    END IF;
    UPDATE volume_copies c SET drop_at = CASE
        WHEN TG_OP = 'DELETE' OR NEW.deleted_at IS NOT NULL OR NEW.written OR c.epoch <= NEW.void_epoch THEN now()
        ELSE coalesce(c.drop_at, now() + interval '1 day') END
    WHERE c.volume_id = OLD.id AND c.host_id IS DISTINCT FROM NEW.host_id;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_copies AFTER UPDATE ON volumes FOR EACH ROW
    WHEN ((OLD.host_id, OLD.epoch, OLD.written, OLD.deleted_at) IS DISTINCT FROM (NEW.host_id, NEW.epoch, NEW.written, NEW.deleted_at))
    EXECUTE FUNCTION keep_volume_copies();
CREATE TRIGGER keep_copies_of_erased AFTER DELETE ON volumes FOR EACH ROW EXECUTE FUNCTION keep_volume_copies();

-- A volume counts with its whole size, so that nothing written to it can pass a quota.
CREATE FUNCTION charge_volume() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    was bigint := coalesce(OLD.size_mib::bigint * (OLD.deleted_at IS NULL)::integer, 0) << 20;
    becomes bigint := (NEW.size_mib::bigint * (NEW.deleted_at IS NULL)::integer) << 20;
BEGIN
    IF becomes <> was THEN
        PERFORM charge_quota(NEW.tenant_id, true, more_bytes => becomes - was);
        PERFORM meter(NEW.tenant_id, NEW.id, '{}', 0, 0, becomes);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_quota AFTER INSERT OR UPDATE OF size_mib, deleted_at ON volumes FOR EACH ROW EXECUTE FUNCTION charge_volume();

CREATE FUNCTION audit_volume() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    change text := CASE
        WHEN TG_OP = 'INSERT' THEN 'created'
        WHEN NEW.deleted_at IS DISTINCT FROM OLD.deleted_at THEN 'deleted'
        WHEN NEW.reverted_at IS DISTINCT FROM OLD.reverted_at THEN 'reverted'
        WHEN NEW.lost <> OLD.lost THEN CASE WHEN NEW.lost THEN 'lost' ELSE 'found' END
        WHEN NEW.size_mib <> OLD.size_mib THEN 'resized'
    END;
BEGIN
    IF change IS NOT NULL THEN
        PERFORM record_system_event(
            NEW.tenant_id, '', 'volume.' || change, CASE change WHEN 'lost' THEN 'failed' ELSE 'succeeded' END, '',
            json_build_object('volume', NEW.id, 'name', NEW.name, 'size_mib', NEW.size_mib, 'saved_at', NEW.saved_at,
                              'created_by', NEW.created_by));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF deleted_at, reverted_at, lost, size_mib ON volumes
    FOR EACH ROW EXECUTE FUNCTION audit_volume();

CREATE OR REPLACE FUNCTION held_only_by(host text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (SELECT count(*) FROM sandboxes WHERE host_id = host
            AND state IN ('running', 'unreachable', 'creating', 'pausing', 'resuming', 'rolling_back', 'moving'))
         + (SELECT count(*) FROM sandboxes WHERE host_id = host AND state = 'paused' AND stored_key = '')
         + (SELECT count(*) FROM sandboxes WHERE repair_at IS NOT NULL AND pending_origin = host AND host_id <> host)
         + (SELECT count(*) FROM snapshots WHERE host_id = host AND state IN ('creating', 'ready') AND stored_key = '')
         + (SELECT count(*) FROM volumes WHERE host_id = host AND written)
$$;
-- +goose StatementEnd

CREATE OR REPLACE VIEW stored_keys_in_use AS
    SELECT stored_key AS key FROM sandboxes WHERE stored_key <> '' AND ended_at IS NULL
    UNION ALL
    SELECT stored_key FROM snapshots WHERE stored_key <> '' AND state <> 'deleted'
    UNION ALL
    SELECT stored_key FROM volumes WHERE stored_key <> '';

CREATE OR REPLACE VIEW served_objects AS
    SELECT o.* FROM (
        SELECT 'sandbox' AS kind, id, tenant_id, host_id, template_digest FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted'
        UNION ALL
        SELECT 'snapshot', id, tenant_id, host_id, template_digest FROM snapshots WHERE state IN ('creating', 'ready')
        UNION ALL
        SELECT 'volume', id, tenant_id, host_id, '' FROM volumes
    ) o JOIN hosts h ON h.id = o.host_id AND h.lost_at IS NULL;
