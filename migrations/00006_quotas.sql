-- +goose Up
-- Every tenant has a row. It is apart from the tenant's own, which foreign keys lock, and it is locked after the host.
CREATE TABLE quotas (
    tenant_id           text PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    -- The limits, each unset for none.
    sandboxes           bigint,
    vcpus               bigint,
    memory_mib          bigint,
    storage_mib         bigint,
    builds              bigint,
    lifetime_seconds    bigint,
    requests_per_second bigint,
    -- Kept by triggers, so that no code path can leak a reservation or pass a limit.
    used_sandboxes      bigint NOT NULL DEFAULT 0 CHECK (used_sandboxes >= 0),
    used_vcpus          bigint NOT NULL DEFAULT 0 CHECK (used_vcpus >= 0),
    used_memory_mib     bigint NOT NULL DEFAULT 0 CHECK (used_memory_mib >= 0),
    used_storage_bytes  bigint NOT NULL DEFAULT 0 CHECK (used_storage_bytes >= 0),
    used_builds         bigint NOT NULL DEFAULT 0 CHECK (used_builds >= 0)
) WITH (fillfactor = 50);

INSERT INTO quotas (tenant_id, used_sandboxes, used_vcpus, used_memory_mib, used_storage_bytes)
SELECT t.id, count(s.id), coalesce(sum(s.vcpus), 0), coalesce(sum(s.memory_mib), 0),
       (SELECT coalesce(sum(n.size_bytes), 0) FROM snapshots n WHERE n.tenant_id = t.id AND n.state = 'ready')
FROM tenants t LEFT JOIN sandboxes s ON s.tenant_id = t.id AND s.reserved GROUP BY t.id;

ALTER TABLE sandboxes
    -- The size of a paused sandbox.
    ADD stored_bytes       bigint NOT NULL DEFAULT 0,
    -- What the pause that is under way may store, if that is limited. No other save can take that room.
    ADD pending_room_bytes bigint;
CREATE INDEX sandboxes_holding_room ON sandboxes (tenant_id) WHERE pending_room_bytes IS NOT NULL;

-- The fields of a quota_exceeded problem.
ALTER TABLE failed_changes ADD quota json;

-- Gateways cache the rate limit with the tenant's credentials.
CREATE TRIGGER announce AFTER UPDATE OF requests_per_second ON quotas
    FOR EACH ROW WHEN (OLD.requests_per_second IS DISTINCT FROM NEW.requests_per_second)
    EXECUTE FUNCTION announce_access_change('tenant_id');

-- +goose StatementBegin
CREATE FUNCTION add_quota() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO quotas (tenant_id) VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE TRIGGER add_quota AFTER INSERT ON tenants FOR EACH ROW EXECUTE FUNCTION add_quota();

-- Fails the transaction with the error that package quota reads. A use is shown in whole units, rounded up.
CREATE FUNCTION require_quota(name text, maximum bigint, used bigint, requested bigint, unit bigint DEFAULT 1)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF requested > 0 AND used + requested > maximum * unit THEN
        RAISE check_violation USING MESSAGE = 'a quota is exceeded', CONSTRAINT = 'quota', DETAIL = json_build_object(
            'name', name, 'limit', maximum, 'used', (used + unit - 1) / unit, 'requested', (requested + unit - 1) / unit);
    END IF;
END $$;

-- Returns the bytes that are neither used nor held by a pause, given a row that the caller has locked. If that is less
-- than wanted only because of pauses, it fails with the error on which the caller waits for them.
CREATE FUNCTION unheld_storage(q quotas, wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    held bigint := (SELECT sum(pending_room_bytes) FROM sandboxes WHERE tenant_id = q.tenant_id AND pending_room_bytes IS NOT NULL);
    room bigint := q.storage_mib * 1048576 - q.used_storage_bytes - coalesce(held, 0);
BEGIN
    IF held > 0 AND room < wanted THEN
        RAISE check_violation USING MESSAGE = 'pauses hold the room', CONSTRAINT = 'storage_held';
    END IF;
    RETURN room;
END $$;

-- Changes a tenant's use, and holds its row until the transaction ends. Only an increase is ever refused.
CREATE FUNCTION charge_quota(
    tenant text, enforce boolean, more_sandboxes bigint DEFAULT 0, more_vcpus bigint DEFAULT 0,
    more_memory_mib bigint DEFAULT 0, more_bytes bigint DEFAULT 0, more_builds bigint DEFAULT 0
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    q quotas;
BEGIN
    IF (more_sandboxes, more_vcpus, more_memory_mib, more_bytes, more_builds) = (0, 0, 0, 0, 0) THEN
        RETURN;
    END IF;
    UPDATE quotas SET
        used_sandboxes = used_sandboxes + more_sandboxes, used_vcpus = used_vcpus + more_vcpus,
        used_memory_mib = used_memory_mib + more_memory_mib, used_storage_bytes = used_storage_bytes + more_bytes,
        used_builds = used_builds + more_builds
    WHERE tenant_id = tenant RETURNING * INTO q;
    IF enforce THEN
        PERFORM require_quota('sandboxes', q.sandboxes, q.used_sandboxes - more_sandboxes, more_sandboxes),
                require_quota('vcpus', q.vcpus, q.used_vcpus - more_vcpus, more_vcpus),
                require_quota('memory_mib', q.memory_mib, q.used_memory_mib - more_memory_mib, more_memory_mib),
                require_quota('storage_mib', q.storage_mib, q.used_storage_bytes - more_bytes, more_bytes, 1048576),
                require_quota('builds', q.builds, q.used_builds - more_builds, more_builds);
        IF more_bytes > 0 AND q.storage_mib IS NOT NULL THEN
            PERFORM unheld_storage(q, 0);
        END IF;
    END IF;
END $$;

-- Returns the bytes that a tenant may still store, or null for no limit, and refuses if there are none.
CREATE FUNCTION require_storage_room(tenant text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    q quotas;
BEGIN
    SELECT * INTO q FROM quotas WHERE tenant_id = tenant;
    PERFORM require_quota('storage_mib', q.storage_mib, q.used_storage_bytes, 1, 1048576);
    RETURN q.storage_mib * 1048576 - q.used_storage_bytes;
END $$;

-- Returns the room for a pause: the bytes that it wants, or all that is left if no other pause holds any. It is null
-- for no limit. The same transaction must write it to pending_room_bytes.
CREATE FUNCTION claim_storage_room(tenant text, wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    q quotas;
BEGIN
    SELECT * INTO q FROM quotas WHERE tenant_id = tenant AND storage_mib IS NOT NULL FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM require_storage_room(tenant);
    RETURN least(wanted, unheld_storage(q, wanted));
END $$;

-- Returns the timeout of a sandbox that has run for some seconds already. One that the caller chose is refused if it
-- would pass the tenant's lifetime, and a default or inherited one is shortened.
CREATE FUNCTION allowed_timeout(tenant text, seconds integer, chosen boolean, ran bigint) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    lifetime bigint := (SELECT lifetime_seconds FROM quotas WHERE tenant_id = tenant);
BEGIN
    IF chosen THEN
        PERFORM require_quota('lifetime_seconds', lifetime, ran, seconds);
    END IF;
    RETURN least(seconds, lifetime);
END $$;

-- Once for the statement, so that a fork's children are refused as one.
CREATE FUNCTION charge_new_sandboxes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM charge_quota(tenant_id, true, count(*) FILTER (WHERE reserved), sum(vcpus * reserved::integer),
                         sum(memory_mib * reserved::integer), sum(stored_bytes)::bigint)
    FROM inserted GROUP BY tenant_id;
    -- An automatic pause is never refused, so a full tenant may make nothing that would end in one.
    PERFORM require_storage_room(tenant_id) FROM inserted WHERE on_timeout = 'pause' GROUP BY tenant_id;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_quota_of_new AFTER INSERT ON sandboxes REFERENCING NEW TABLE AS inserted
    FOR EACH STATEMENT EXECUTE FUNCTION charge_new_sandboxes();

-- A request to wake a sandbox can be refused. What a host reports has happened already, and is only counted.
CREATE FUNCTION charge_sandbox() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    was bigint := OLD.reserved::integer;
    becomes bigint := coalesce(NEW.reserved, false)::integer;
BEGIN
    PERFORM charge_quota(
        OLD.tenant_id, coalesce(NEW.state IN ('resuming', 'rolling_back'), false), becomes - was,
        coalesce(becomes * NEW.vcpus, 0) - was * OLD.vcpus, coalesce(becomes * NEW.memory_mib, 0) - was * OLD.memory_mib,
        coalesce(NEW.stored_bytes, 0) - OLD.stored_bytes);
    RETURN NULL;
END $$;
-- Triggers fire in the order of their names, and this must follow keep_host_reservations.
CREATE TRIGGER keep_quota AFTER UPDATE OF reserved, vcpus, memory_mib, stored_bytes OR DELETE ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION charge_sandbox();

-- A snapshot's size is known only once it is made, so it is as it becomes ready that it may not fit.
CREATE FUNCTION charge_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM require_storage_room(NEW.tenant_id);
    END IF;
    PERFORM charge_quota(coalesce(NEW.tenant_id, OLD.tenant_id), true, more_bytes =>
        CASE NEW.state WHEN 'ready' THEN NEW.size_bytes ELSE 0 END - CASE OLD.state WHEN 'ready' THEN OLD.size_bytes ELSE 0 END);
    RETURN NULL;
END $$;
CREATE TRIGGER keep_quota AFTER INSERT OR UPDATE OF state, size_bytes OR DELETE ON snapshots
    FOR EACH ROW EXECUTE FUNCTION charge_snapshot();
-- +goose StatementEnd

-- A row for each build that is under way.
CREATE TABLE build_reservations (
    build_id  text PRIMARY KEY,
    tenant_id text NOT NULL REFERENCES tenants ON DELETE CASCADE
);

-- +goose StatementBegin
CREATE FUNCTION charge_build() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM charge_quota(coalesce(NEW.tenant_id, OLD.tenant_id), true, more_builds => CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END);
    RETURN NULL;
END $$;
CREATE TRIGGER keep_quota AFTER INSERT OR DELETE ON build_reservations FOR EACH ROW EXECUTE FUNCTION charge_build();
-- +goose StatementEnd
