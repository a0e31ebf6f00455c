-- +goose Up
-- The sandboxes that a person has taken control of.
CREATE TABLE takeovers (
    sandbox_id text PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    -- The one that last renewed the lease.
    session_id text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    reason     text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    FOREIGN KEY (tenant_id, user_id) REFERENCES memberships ON DELETE CASCADE
);

-- +goose StatementBegin
-- Every gateway keeps the whole table in memory, and listens here to read it again.
CREATE FUNCTION announce_takeover() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('access_changed', 'takeovers:');
    IF TG_OP = 'INSERT' THEN
        PERFORM record_system_event(NEW.tenant_id, NEW.sandbox_id, 'takeover.started', 'succeeded', '',
                                    json_build_object('holder', 'user:' || NEW.user_id));
    ELSIF TG_OP = 'DELETE' AND EXISTS (SELECT FROM tenants WHERE id = OLD.tenant_id) THEN
        PERFORM record_system_event(OLD.tenant_id, OLD.sandbox_id, 'takeover.ended', 'succeeded', '', json_build_object(
            'holder', 'user:' || OLD.user_id,
            'reason', CASE
                WHEN OLD.expires_at <= now() THEN 'expired'
                WHEN NOT EXISTS (SELECT FROM sandboxes WHERE id = OLD.sandbox_id AND state NOT IN ('failed', 'deleted')) THEN 'sandbox_ended'
                WHEN NOT EXISTS (SELECT FROM sessions WHERE id = OLD.session_id) THEN 'signed_out'
                WHEN NOT EXISTS (SELECT FROM memberships WHERE tenant_id = OLD.tenant_id AND user_id = OLD.user_id) THEN 'member_removed'
                ELSE 'handed_back'
            END));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON takeovers FOR EACH ROW EXECUTE FUNCTION announce_takeover();

CREATE FUNCTION end_takeover() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM takeovers WHERE sandbox_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER end_takeover AFTER UPDATE OF state ON sandboxes
    FOR EACH ROW WHEN (NEW.state IN ('failed', 'deleted')) EXECUTE FUNCTION end_takeover();
-- +goose StatementEnd
