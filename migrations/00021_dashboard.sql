-- +goose Up
CREATE TABLE sign_in_links (
    user_id    text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    hash       bytea NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL
);

-- The transaction that last changed what a list shows. A follower asks for those that its last snapshot did not see,
-- so it misses none that commits late.
ALTER TABLE sandboxes ADD changed_in bigint NOT NULL DEFAULT 0;
ALTER TABLE sandboxes ALTER changed_in SET DEFAULT pg_current_xact_id()::text::bigint;
CREATE INDEX sandboxes_by_change ON sandboxes (tenant_id, changed_in);

CREATE INDEX sandboxes_by_origin ON sandboxes (coalesce(parent_id, snapshot_id)) WHERE coalesce(parent_id, snapshot_id) IS NOT NULL;
CREATE INDEX snapshots_by_sandbox ON snapshots (sandbox_id);

-- Or a list of a sandbox's connections, which is polled, would read all of its other events too.
CREATE INDEX audit_events_connections ON audit_events (sandbox_id, time)
    WHERE action IN ('network.allowed', 'network.blocked', 'network.asked', 'network.would_block');

CREATE VIEW relatives AS
    SELECT id, 'sandbox'::text AS kind, coalesce(parent_id, snapshot_id) AS parent, state, ''::text AS name, labels, created_at,
           tenant_id, id AS sandbox_id
    FROM sandboxes
    UNION ALL
    SELECT id, 'snapshot'::text, sandbox_id, state, name, '{}'::jsonb, created_at, tenant_id, sandbox_id FROM snapshots;

-- The admins' overview is made of this view and the three tables below, none of which names a tenant.
CREATE VIEW fleet_levels AS
    SELECT (SELECT coalesce(sum(used_sandboxes), 0) FROM quotas)::bigint AS running,
           coalesce(sum((SELECT count(*) FROM sandboxes s WHERE s.host_id = h.id AND s.state = 'paused')), 0)::bigint AS paused,
           count(*) FILTER (WHERE removed_at IS NULL) AS hosts,
           count(*) FILTER (WHERE lost_at IS NULL AND accepting AND silent_since IS NULL AND NOT cordoned) AS ready_hosts,
           coalesce(sum(reserved_vcpus), 0)::bigint AS reserved_vcpus,
           coalesce(sum(reserved_memory_mib), 0)::bigint AS reserved_memory_mib,
           coalesce(sum(vcpu_capacity) FILTER (WHERE lost_at IS NULL AND accepting), 0)::bigint AS vcpus,
           coalesce(sum(memory_capacity_mib) FILTER (WHERE lost_at IS NULL AND accepting), 0)::bigint AS memory_mib
    FROM hosts h;

CREATE TABLE fleet_samples (
    time                timestamptz PRIMARY KEY,
    running             bigint NOT NULL,
    paused              bigint NOT NULL,
    hosts               bigint NOT NULL,
    ready_hosts         bigint NOT NULL,
    reserved_vcpus      bigint NOT NULL,
    reserved_memory_mib bigint NOT NULL,
    vcpus               bigint NOT NULL,
    memory_mib          bigint NOT NULL
);

-- Each start adds a row, so that none waits for another. Gateways later sum them up by the minute.
CREATE TABLE fleet_starts (
    time   timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- It took about e^(bucket / 20) milliseconds.
    bucket integer NOT NULL,
    count  bigint NOT NULL DEFAULT 1,
    summed boolean NOT NULL DEFAULT false
);
CREATE INDEX fleet_starts_by_time ON fleet_starts (summed, time);

-- Apart from the audit log, where an index on the outcome would slow every request. They are summed up as starts are.
CREATE TABLE fleet_errors (
    time    timestamptz NOT NULL DEFAULT clock_timestamp(),
    action  text NOT NULL,
    code    text NOT NULL,
    request boolean NOT NULL,
    count   bigint NOT NULL,
    summed  boolean NOT NULL DEFAULT false
);
CREATE INDEX fleet_errors_by_time ON fleet_errors (time);
CREATE INDEX fleet_errors_to_sum ON fleet_errors (time) WHERE NOT summed;

-- +goose StatementBegin
CREATE FUNCTION end_sign_in_link() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM sign_in_links WHERE user_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER end_sign_in_link AFTER UPDATE OF password_hash, oidc_subject ON users FOR EACH ROW
    WHEN ((OLD.password_hash, OLD.oidc_subject) IS DISTINCT FROM (NEW.password_hash, NEW.oidc_subject))
    EXECUTE FUNCTION end_sign_in_link();

CREATE FUNCTION note_sandbox_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.changed_in := pg_current_xact_id()::text::bigint;
    RETURN NEW;
END $$;

CREATE TRIGGER note_change BEFORE UPDATE OF state, reason, labels, expires_at, vcpus, memory_mib, policy ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION note_sandbox_change();

CREATE FUNCTION count_start() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fleet_starts (bucket)
    VALUES (round(20 * ln(greatest(1, 1000 * extract(epoch FROM clock_timestamp() - NEW.created_at)::double precision))));
    RETURN NULL;
END $$;

CREATE TRIGGER count_start AFTER UPDATE OF state ON sandboxes
    FOR EACH ROW WHEN (OLD.state = 'creating' AND NEW.state = 'running') EXECUTE FUNCTION count_start();

CREATE FUNCTION count_error() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fleet_errors (action, code, request, count)
    VALUES (NEW.action, NEW.code, NEW.actor <> 'system', coalesce((NEW.details ->> 'summarised')::bigint, 1));
    RETURN NULL;
END $$;

CREATE TRIGGER count_error AFTER INSERT ON audit_events
    FOR EACH ROW WHEN (NEW.outcome = 'failed') EXECUTE FUNCTION count_error();
CREATE TRIGGER count_later_error AFTER UPDATE OF outcome ON audit_events
    FOR EACH ROW WHEN (NEW.outcome = 'failed' AND OLD.outcome <> 'failed') EXECUTE FUNCTION count_error();
-- +goose StatementEnd
