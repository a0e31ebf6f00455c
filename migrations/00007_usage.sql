-- +goose Up
-- A span of time in which a sandbox or a snapshot held the same resources under the same labels. Triggers open and
-- close them in the transaction that changes the state, by Postgres's clock.
CREATE TABLE usage_intervals (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id    text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    object_id    text NOT NULL,
    labels       jsonb NOT NULL,
    vcpus        integer NOT NULL,
    memory_mib   integer NOT NULL,
    stored_bytes bigint NOT NULL,
    started_at   timestamptz NOT NULL,
    ended_at     timestamptz CHECK (ended_at >= started_at)
);
CREATE INDEX usage_intervals_by_object ON usage_intervals (object_id);
CREATE INDEX usage_intervals_by_tenant ON usage_intervals (tenant_id, started_at);
CREATE INDEX usage_intervals_by_start ON usage_intervals (started_at);

-- Egress, and the time of intervals that have been rolled up. Several rows are locked in the order of their key.
CREATE TABLE usage_days (
    tenant_id           text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    day                 date NOT NULL,
    -- Labels can be too long for an index.
    labels_hash         bytea NOT NULL,
    labels              jsonb NOT NULL,
    vcpu_seconds        double precision NOT NULL DEFAULT 0,
    memory_gib_seconds  double precision NOT NULL DEFAULT 0,
    storage_gib_seconds double precision NOT NULL DEFAULT 0,
    egress_bytes        bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant_id, day, labels_hash)
);
CREATE INDEX usage_days_by_day ON usage_days (day);

-- The furthest that a sandbox's host has counted. A foreign key to the sandbox would lock it out of order.
CREATE TABLE egress_counters (
    sandbox_id  text PRIMARY KEY,
    tenant_id   text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    run         bigint NOT NULL,
    sent_bytes  bigint NOT NULL,
    -- By how much the last report moved it.
    added_bytes bigint NOT NULL
);
CREATE INDEX egress_counters_by_tenant ON egress_counters (tenant_id);

INSERT INTO usage_intervals (tenant_id, object_id, labels, vcpus, memory_mib, stored_bytes, started_at)
SELECT tenant_id, id, labels, vcpus, memory_mib, 0, now() FROM sandboxes
WHERE expires_at IS NOT NULL AND state NOT IN ('unreachable', 'deleting')
UNION ALL
SELECT tenant_id, id, '{}', 0, 0, size_bytes, now() FROM snapshots WHERE state = 'ready';

-- +goose StatementBegin
CREATE FUNCTION hash_labels(labels jsonb) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(labels::text, 'UTF8'))
$$;

-- Splits a span of time at each midnight, UTC.
CREATE FUNCTION seconds_by_day(since timestamptz, until timestamptz) RETURNS TABLE (day date, seconds double precision)
LANGUAGE sql IMMUTABLE AS $$
    SELECT midnight::date, extract(epoch FROM least(until AT TIME ZONE 'UTC', midnight + interval '1 day')
                                            - greatest(since AT TIME ZONE 'UTC', midnight))::double precision
    FROM generate_series(date_trunc('day', since AT TIME ZONE 'UTC'), until AT TIME ZONE 'UTC', interval '1 day') midnight
    WHERE since < until AND midnight < until AT TIME ZONE 'UTC'
$$;

-- Closes an object's interval, and opens the next unless it now holds nothing. The clock is read here because the
-- transaction may have begun before the one that it waited for.
CREATE FUNCTION meter(tenant text, object text, marks jsonb, cpus integer, mib integer, bytes bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
BEGIN
    UPDATE usage_intervals SET ended_at = greatest(started_at, moment) WHERE object_id = object AND ended_at IS NULL;
    IF cpus > 0 OR bytes > 0 THEN
        INSERT INTO usage_intervals (tenant_id, object_id, labels, vcpus, memory_mib, stored_bytes, started_at)
        VALUES (tenant, object, marks, cpus, mib, bytes, moment);
    END IF;
END $$;

-- Takes back the running time of a sandbox since a moment after which it is not known to have been alive.
CREATE FUNCTION unmeter(sandbox text, since timestamptz) RETURNS void LANGUAGE sql AS $$
    UPDATE usage_intervals SET ended_at = greatest(started_at, since)
    WHERE object_id = sandbox AND vcpus > 0 AND ended_at > since
$$;

-- A sandbox has an expiry from when it begins to run until it has stopped, whatever change is under way.
CREATE FUNCTION meter_sandbox() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    ran integer := (OLD.expires_at IS NOT NULL AND OLD.state NOT IN ('unreachable', 'deleting'))::integer;
    runs integer := (NEW.expires_at IS NOT NULL AND NEW.state NOT IN ('unreachable', 'deleting'))::integer;
    stored bigint := OLD.stored_bytes * (OLD.state <> 'deleting')::integer;
    stores bigint := NEW.stored_bytes * (NEW.state <> 'deleting')::integer;
BEGIN
    IF (ran * OLD.vcpus, ran * OLD.memory_mib, stored, OLD.labels) <> (runs * NEW.vcpus, runs * NEW.memory_mib, stores, NEW.labels) THEN
        PERFORM meter(NEW.tenant_id, NEW.id, NEW.labels, runs * NEW.vcpus, runs * NEW.memory_mib, stores);
    END IF;
    IF NEW.state = 'unreachable' AND OLD.state <> 'unreachable' THEN
        PERFORM unmeter(NEW.id, silent_since) FROM hosts WHERE id = NEW.host_id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER meter AFTER UPDATE OF state, vcpus, memory_mib, stored_bytes, labels ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION meter_sandbox();

-- A snapshot keeps the labels that its sandbox had.
CREATE FUNCTION meter_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM meter(NEW.tenant_id, NEW.id, coalesce((SELECT labels FROM sandboxes WHERE id = NEW.sandbox_id), '{}'), 0, 0,
                  CASE NEW.state WHEN 'ready' THEN NEW.size_bytes ELSE 0 END);
    RETURN NULL;
END $$;
CREATE TRIGGER meter AFTER UPDATE OF state ON snapshots
    FOR EACH ROW WHEN ((OLD.state = 'ready') <> (NEW.state = 'ready')) EXECUTE FUNCTION meter_snapshot();
-- +goose StatementEnd
