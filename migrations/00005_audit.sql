-- +goose Up
-- In both tables an empty tenant_id means the platform's own log. They have no foreign key, which would make every
-- request lock its tenant's row; forget_audit_log stands in for the cascade.
CREATE TABLE audit_events (
    id             text PRIMARY KEY,
    tenant_id      text NOT NULL,
    time           timestamptz NOT NULL DEFAULT clock_timestamp(),
    action         text NOT NULL,
    outcome        text NOT NULL CHECK (outcome IN ('started', 'succeeded', 'refused', 'failed', 'interrupted')),
    code           text NOT NULL DEFAULT '',
    actor          text NOT NULL,
    delegators     text[] NOT NULL DEFAULT '{}',
    sandbox_id     text NOT NULL DEFAULT '',
    trace_id       text NOT NULL DEFAULT '',
    source_address text NOT NULL DEFAULT '',
    -- Not jsonb, since the hash covers these very bytes.
    details        json NOT NULL DEFAULT '{}',
    plain_read     boolean NOT NULL DEFAULT false,

    -- Set when the event is sealed into its log's chain. It never changes afterwards.
    sequence       bigint,
    previous_hash  bytea,
    hash           bytea
);
CREATE INDEX audit_events_by_time ON audit_events (tenant_id, time, id);
CREATE INDEX audit_events_by_sandbox ON audit_events (sandbox_id, time, id) WHERE sandbox_id <> '';
CREATE INDEX audit_events_by_trace ON audit_events (trace_id) WHERE trace_id <> '';
CREATE INDEX audit_events_unsealed ON audit_events (tenant_id, time, id) WHERE sequence IS NULL;
CREATE UNIQUE INDEX audit_events_by_sequence ON audit_events (tenant_id, sequence) WHERE sequence IS NOT NULL;
CREATE INDEX audit_events_prunings ON audit_events (tenant_id, sequence) WHERE action = 'audit.prune';

-- Whoever seals or prunes a log holds its row.
CREATE TABLE audit_logs (
    tenant_id         text PRIMARY KEY,
    last_sequence     bigint NOT NULL DEFAULT 0,
    last_hash         bytea NOT NULL DEFAULT '',
    -- The newest event that retention has removed.
    pruned_sequence   bigint NOT NULL DEFAULT 0,
    pruned_hash       bytea NOT NULL DEFAULT '',
    -- Unset for the operator's default.
    retention_days    integer CHECK (retention_days > 0),
    -- The newest event that the OTLP collector has taken, and until when a scheduler is busy sending more.
    exported_sequence bigint NOT NULL DEFAULT 0,
    exporting_until   timestamptz NOT NULL DEFAULT '-infinity',
    -- Its tenant's deletion is removing the events, so work that goes through all logs passes over it.
    erasing           boolean NOT NULL DEFAULT false
);

-- +goose StatementBegin
CREATE FUNCTION forget_audit_log() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM audit_logs WHERE tenant_id = OLD.id;
    DELETE FROM audit_events WHERE tenant_id = OLD.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER forget_audit_log AFTER DELETE ON tenants FOR EACH ROW EXECUTE FUNCTION forget_audit_log();

-- +goose StatementBegin
CREATE FUNCTION record_system_event(tenant text, sandbox text, action text, outcome text, code text, details json)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO audit_events (id, tenant_id, sandbox_id, action, outcome, code, actor, details)
    VALUES (left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 26), tenant, sandbox, action, outcome, code,
            'system', json_strip_nulls(details))
$$;
-- +goose StatementEnd

-- Every settled state is an event in the transaction that reaches it, so no code path can leave one out.
-- +goose StatementBegin
CREATE FUNCTION audit_sandbox_state() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    failure text;
    change text;
BEGIN
    IF OLD.state NOT IN ('running', 'paused', 'unreachable') THEN
        SELECT code INTO failure FROM failed_changes WHERE object_id = NEW.id AND epoch = OLD.epoch - OLD.pending_epochs;
    END IF;
    change := CASE
        WHEN NEW.state IN ('failed', 'deleted', 'unreachable') THEN NEW.state
        WHEN OLD.state = 'moving' AND failure IS NULL THEN 'moved'
        WHEN NEW.state = 'paused' AND (failure IS NULL OR OLD.expires_at IS NOT NULL) THEN 'paused'
        WHEN failure IS NOT NULL THEN 'change_failed'
        WHEN OLD.state = 'creating' THEN 'created'
        WHEN OLD.state = 'unreachable' THEN 'reachable'
        WHEN OLD.state = 'rolling_back' THEN 'rolled_back'
        ELSE 'resumed'
    END;
    PERFORM record_system_event(
        NEW.tenant_id, NEW.id, 'sandbox.' || change,
        CASE WHEN change IN ('failed', 'unreachable', 'change_failed') THEN 'failed' ELSE 'succeeded' END,
        left(coalesce(failure, ''), 64),
        json_build_object('state', NEW.state, 'previous_state', OLD.state, 'reason', nullif(left(NEW.reason, 4096), ''),
                          'parent', NEW.parent_id, 'created_by', NEW.created_by));
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_sandbox_state AFTER UPDATE OF state ON sandboxes FOR EACH ROW
    WHEN (OLD.state <> NEW.state AND NEW.state IN ('running', 'paused', 'unreachable', 'failed', 'deleted'))
    EXECUTE FUNCTION audit_sandbox_state();

-- +goose StatementBegin
CREATE FUNCTION audit_snapshot_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_system_event(
        NEW.tenant_id, NEW.sandbox_id, CASE NEW.state WHEN 'ready' THEN 'snapshot.created' ELSE 'snapshot.deleted' END,
        'succeeded', '', json_build_object('snapshot', NEW.id, 'kind', NEW.kind, 'created_by', NEW.created_by));
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_snapshot_state AFTER UPDATE OF state ON snapshots FOR EACH ROW
    WHEN (OLD.state <> NEW.state AND NEW.state IN ('ready', 'deleted'))
    EXECUTE FUNCTION audit_snapshot_state();

CREATE TABLE webhooks (
    id                    text PRIMARY KEY,
    tenant_id             text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    url                   text NOT NULL,
    description           text NOT NULL,
    events                text[] NOT NULL,
    enabled               boolean NOT NULL,
    secret                bytea NOT NULL,
    -- Names the request that made the secret, whose repeats alone may see it.
    secret_id             text NOT NULL,
    -- Newest first. A late repeat of one of these must not replace the secret again.
    earlier_secret_ids    text[] NOT NULL DEFAULT '{}',
    previous_secret       bytea,
    previous_secret_until timestamptz,
    -- Events of the tenant's log become deliveries in order, except those from before it was last enabled.
    enabled_at            timestamptz NOT NULL DEFAULT now(),
    dispatched_sequence   bigint NOT NULL,
    created_at            timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX webhooks_by_tenant ON webhooks (tenant_id, created_at, id);

CREATE TABLE webhook_deliveries (
    id              text PRIMARY KEY,
    tenant_id       text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    webhook_id      text NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    -- The webhook-id header, which a redelivery keeps.
    message_id      text NOT NULL,
    type            text NOT NULL,
    event_id        text NOT NULL,
    payload         bytea NOT NULL,
    state           text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'succeeded', 'failed')),
    attempts        json[] NOT NULL DEFAULT '{}',
    next_attempt_at timestamptz DEFAULT now(),
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX webhook_deliveries_by_webhook ON webhook_deliveries (webhook_id, created_at, id);
CREATE INDEX webhook_deliveries_by_tenant ON webhook_deliveries (tenant_id);
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (created_at);
CREATE INDEX webhook_deliveries_pending ON webhook_deliveries (webhook_id) WHERE state = 'pending';
