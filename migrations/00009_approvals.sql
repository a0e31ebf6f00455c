-- +goose Up
ALTER TABLE webhooks ALTER secret TYPE sealed, ALTER previous_secret TYPE sealed;
ALTER TABLE signing_keys ALTER private_key TYPE sealed;

-- The actor whose invitation made the account, and who could therefore be behind it.
ALTER TABLE users ADD invited_by text NOT NULL DEFAULT '';
CREATE INDEX api_keys_by_successor ON api_keys (replaced_by) WHERE replaced_by IS NOT NULL;

-- Whoever changes a row locks its sandbox's first, or no sandbox's at all.
CREATE TABLE approvals (
    id          text PRIMARY KEY,
    tenant_id   text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    sandbox_id  text NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    kind        text NOT NULL CHECK (kind IN ('network', 'secret', 'command')),
    subject     jsonb NOT NULL,
    -- The hash of the subject, by which a repeat finds it.
    fingerprint bytea NOT NULL,
    origin      text NOT NULL CHECK (origin IN ('request', 'rule')),
    reason      text NOT NULL,
    asked_by    text NOT NULL,
    -- All who have asked, each as the key, the user or the first token of their chain.
    askers      text[] NOT NULL,
    -- When code in the sandbox first asked, if it did.
    tripped_at  timestamptz,
    asks        bigint NOT NULL DEFAULT 1,
    state       text NOT NULL DEFAULT 'pending' CHECK (state IN (
                    'pending', 'denied', 'expired', 'cancelled', 'granted', 'spent', 'lapsed', 'withdrawn')),
    -- When a pending approval expires, or a grant lapses.
    expires_at  timestamptz,
    decision    text NOT NULL DEFAULT '' CHECK (decision IN ('', 'once', 'timed', 'always', 'deny')),
    decided_by  text NOT NULL DEFAULT '',
    decided_at  timestamptz,
    note        text NOT NULL DEFAULT '',
    -- The id of the command that used a grant for once, so that a repeat of its request passes too.
    spent_by    text,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX approvals_by_tenant ON approvals (tenant_id, created_at, id);
CREATE INDEX approvals_by_subject ON approvals (sandbox_id, fingerprint);
CREATE INDEX approvals_pending ON approvals (tenant_id, sandbox_id) WHERE state = 'pending';
CREATE INDEX approvals_by_expiry ON approvals (expires_at) WHERE state IN ('pending', 'granted');
CREATE INDEX approvals_by_age ON approvals (created_at);

-- +goose StatementBegin
-- The state by the clock, which a scheduler writes a moment later.
CREATE FUNCTION approval_state(state text, expires_at timestamptz) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN coalesce(expires_at > clock_timestamp(), true) THEN state
                WHEN state = 'pending' THEN 'expired' WHEN state = 'granted' THEN 'lapsed' ELSE state END
$$;

CREATE FUNCTION audit_approval() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_system_event(
        NEW.tenant_id, NEW.sandbox_id,
        CASE WHEN TG_OP = 'INSERT' THEN 'approval.requested' WHEN OLD.state = 'pending' THEN 'approval.decided' ELSE 'approval.ended' END,
        'succeeded', '',
        json_build_object(
            'approval', NEW.id, 'state', NEW.state, 'kind', NEW.kind, 'origin', NEW.origin, 'reason', NEW.reason,
            'subject', CASE WHEN octet_length(NEW.subject::text) <= 16384 THEN NEW.subject END, 'asked_by', NEW.asked_by,
            'decision', nullif(NEW.decision, ''), 'decided_by', nullif(NEW.decided_by, ''), 'note', nullif(NEW.note, ''),
            'expires_at', NEW.expires_at));
    RETURN NULL;
END $$;
CREATE TRIGGER audit_request AFTER INSERT ON approvals FOR EACH ROW EXECUTE FUNCTION audit_approval();
CREATE TRIGGER audit_change AFTER UPDATE OF state ON approvals FOR EACH ROW
    WHEN (OLD.state <> NEW.state) EXECUTE FUNCTION audit_approval();

CREATE FUNCTION close_approvals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE approvals SET state = CASE state WHEN 'pending' THEN 'cancelled' ELSE 'lapsed' END
    WHERE sandbox_id = NEW.id AND state IN ('pending', 'granted');
    RETURN NULL;
END $$;
CREATE TRIGGER close_approvals AFTER UPDATE OF state ON sandboxes FOR EACH ROW
    WHEN (OLD.state <> NEW.state AND NEW.state IN ('deleting', 'deleted', 'failed')) EXECUTE FUNCTION close_approvals();
-- +goose StatementEnd
