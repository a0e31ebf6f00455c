-- +goose Up
ALTER TABLE tenants ADD state text NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'suspended', 'deleting'));
CREATE INDEX tenants_inactive ON tenants (state) WHERE state <> 'active';

ALTER TABLE api_keys
    ADD created_by   text NOT NULL DEFAULT '',
    ADD expires_at   timestamptz,
    ADD last_used_at timestamptz,
    -- The key that this one was rotated to.
    ADD replaced_by  text;

CREATE TABLE users (
    id            text PRIMARY KEY,
    email         text NOT NULL UNIQUE,
    name          text NOT NULL,
    -- Whether an admin or the identity provider vouches for the address. An invitation does not.
    verified      boolean NOT NULL,
    admin         boolean NOT NULL DEFAULT false,
    -- In the PHC string format, which names the algorithm and its costs. Empty if there is no password.
    password_hash text NOT NULL DEFAULT '',
    oidc_issuer   text,
    oidc_subject  text,
    created_at    timestamptz NOT NULL DEFAULT now(),
    UNIQUE (oidc_issuer, oidc_subject)
);

CREATE TABLE memberships (
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    role       text NOT NULL CHECK (role IN ('owner', 'member', 'approver', 'viewer')),
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, user_id)
);
CREATE INDEX memberships_by_user ON memberships (user_id);

CREATE TABLE invitations (
    id         text PRIMARY KEY,
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    hash       bytea NOT NULL UNIQUE,
    email      text NOT NULL,
    role       text NOT NULL,
    -- The key or member that made it, with whom it ends.
    key_id     text REFERENCES api_keys ON DELETE CASCADE,
    user_id    text,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    -- When it was accepted or withdrawn.
    closed_at  timestamptz,
    FOREIGN KEY (tenant_id, user_id) REFERENCES memberships ON DELETE CASCADE
);
CREATE INDEX invitations_by_tenant ON invitations (tenant_id, created_at, id);
CREATE INDEX invitations_by_email ON invitations (email);

CREATE VIEW open_invitations AS
    SELECT i.* FROM invitations i LEFT JOIN api_keys k ON k.id = i.key_id
    WHERE i.closed_at IS NULL AND i.expires_at > now()
      AND k.revoked_at IS NULL AND coalesce(k.expires_at > now(), true);

CREATE TABLE sessions (
    id         text PRIMARY KEY,
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    -- The tenant that the user acts in. It counts only while they are its member.
    tenant_id  text REFERENCES tenants ON DELETE SET NULL,
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);
CREATE INDEX sessions_by_tenant ON sessions (tenant_id);

-- Tries of a password, counted for an address whether or not a user has it.
CREATE TABLE password_attempts (
    email_hash bytea NOT NULL,
    -- Where they came from, or empty for the sum of all sources that the user has not signed in from.
    source     text NOT NULL,
    attempts   integer NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (email_hash, source)
);

CREATE TABLE sign_in_sources (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    source     text NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (user_id, source)
);

CREATE TABLE signing_keys (
    id          text PRIMARY KEY,
    algorithm   text NOT NULL DEFAULT 'EdDSA',
    public_key  bytea NOT NULL,
    -- Erased when the key retires, after which it only verifies.
    private_key bytea,
    created_at  timestamptz NOT NULL DEFAULT now(),
    retired_at  timestamptz
);
CREATE UNIQUE INDEX signing_keys_current ON signing_keys ((true)) WHERE retired_at IS NULL;

CREATE TABLE tokens (
    id         text PRIMARY KEY,
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- Of a secret inside the JWT, so that a copy of the database, signing key and all, yields no token.
    hash       bytea NOT NULL UNIQUE,
    -- The root of the chain: a key, or a member's session.
    key_id     text REFERENCES api_keys ON DELETE CASCADE,
    session_id text REFERENCES sessions ON DELETE CASCADE,
    user_id    text,
    -- The ids of the chain's tokens, from the first to this one.
    chain      text[] NOT NULL,
    actor      text NOT NULL,
    delegators text[] NOT NULL,
    scopes     text[] NOT NULL,
    -- Null for all of the tenant's.
    sandboxes  text[],
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz,
    FOREIGN KEY (tenant_id, user_id) REFERENCES memberships ON DELETE CASCADE,
    CHECK ((key_id IS NULL) <> (session_id IS NULL) AND (session_id IS NULL) = (user_id IS NULL))
);
CREATE INDEX tokens_by_tenant ON tokens (tenant_id, created_at, id);
CREATE INDEX tokens_by_key ON tokens (key_id);
CREATE INDEX tokens_by_session ON tokens (session_id);
CREATE INDEX tokens_by_tenant_and_expiry ON tokens (tenant_id, expires_at);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

-- The tokens of which no link is revoked. key_expires_at may have come forward since they were made.
CREATE VIEW standing_tokens AS
    SELECT t.*, k.expires_at AS key_expires_at FROM tokens t LEFT JOIN api_keys k ON k.id = t.key_id
    WHERE k.revoked_at IS NULL
      AND NOT EXISTS (SELECT FROM tokens link WHERE link.id = ANY(t.chain) AND link.revoked_at IS NOT NULL);

-- Gateways cache credentials, and listen here to forget those that rest on a row that changes. The argument names
-- the column whose value is announced.
-- +goose StatementBegin
CREATE FUNCTION announce_access_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('access_changed', to_jsonb(OLD) ->> TG_ARGV[0]);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce AFTER UPDATE OF state OR DELETE ON tenants
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('id');
CREATE TRIGGER announce AFTER UPDATE OF scopes, expires_at, revoked_at OR DELETE ON api_keys
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('id');
CREATE TRIGGER announce AFTER UPDATE OF admin OR DELETE ON users
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('id');
CREATE TRIGGER announce AFTER UPDATE OR DELETE ON memberships
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('user_id');
CREATE TRIGGER announce AFTER UPDATE OR DELETE ON sessions
    FOR EACH ROW WHEN (OLD.expires_at > now()) EXECUTE FUNCTION announce_access_change('id');
CREATE TRIGGER announce AFTER UPDATE OR DELETE ON tokens
    FOR EACH ROW WHEN (OLD.expires_at > now()) EXECUTE FUNCTION announce_access_change('id');
CREATE TRIGGER announce AFTER DELETE ON signing_keys
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('id');

-- Nothing starts for a tenant that is suspended or being deleted, by whichever path. What was under way at that
-- moment is found by the scheduler's next sweep.
-- +goose StatementBegin
CREATE FUNCTION require_active_tenant() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM tenants WHERE id = NEW.tenant_id AND state <> 'active') THEN
        RAISE check_violation USING MESSAGE = 'the tenant is not active', CONSTRAINT = 'active_tenant';
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER require_active_tenant BEFORE INSERT ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION require_active_tenant();
CREATE TRIGGER require_active_tenant_to_wake BEFORE UPDATE OF state ON sandboxes
    FOR EACH ROW WHEN (NEW.state <> OLD.state AND NEW.state IN ('resuming', 'rolling_back'))
    EXECUTE FUNCTION require_active_tenant();
CREATE TRIGGER require_active_tenant BEFORE INSERT ON snapshots
    FOR EACH ROW EXECUTE FUNCTION require_active_tenant();
