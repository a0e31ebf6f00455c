-- +goose Up
-- A ticket stands for a key or a token, for one purpose and one object.
CREATE TABLE tickets (
    hash       bytea PRIMARY KEY,
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    key_id     text REFERENCES api_keys ON DELETE CASCADE,
    token_id   text REFERENCES tokens ON DELETE CASCADE,
    purpose    text NOT NULL,
    -- Set if the object is a sandbox.
    sandbox_id text REFERENCES sandboxes ON DELETE CASCADE,
    -- Kept only where its holder signs with it, since the check of a signature needs it.
    secret     sealed,
    issued_at  timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    CHECK ((key_id IS NULL) <> (token_id IS NULL))
);
CREATE INDEX tickets_by_tenant ON tickets (tenant_id);
CREATE INDEX tickets_by_key ON tickets (key_id);
CREATE INDEX tickets_by_token ON tickets (token_id) WHERE token_id IS NOT NULL;
CREATE INDEX tickets_by_sandbox ON tickets (sandbox_id);
CREATE INDEX tickets_that_sign ON tickets (issued_at) WHERE secret IS NOT NULL;

-- 0 is every port.
ALTER TABLE public_ports DROP CONSTRAINT public_ports_port_check, ADD CHECK (port BETWEEN 0 AND 65535);

-- When the sandbox last stopped running for a pause.
ALTER TABLE sandboxes ADD paused_at timestamptz;
-- +goose StatementBegin
CREATE FUNCTION note_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.paused_at IS NULL OR NEW.paused_at < NEW.started_at THEN
        NEW.paused_at := now();
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER note_pause BEFORE UPDATE OF state ON sandboxes
    FOR EACH ROW WHEN (NEW.state = 'paused' AND OLD.state <> 'paused') EXECUTE FUNCTION note_pause();

-- The rest is what E2B's clients said that has no place in the native rows. Only gateways read it.
CREATE TABLE e2b_sandboxes (
    sandbox_id        text PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
    -- The entries that are no valid labels, with keys and values in base64.
    metadata          jsonb NOT NULL,
    -- JSON, which names its version.
    settings          text NOT NULL,
    retention_seconds bigint
);
CREATE INDEX e2b_sandboxes_with_retention ON e2b_sandboxes (sandbox_id) WHERE retention_seconds IS NOT NULL;

CREATE TABLE e2b_secrets (
    secret_id text PRIMARY KEY REFERENCES secrets ON DELETE CASCADE,
    name      text NOT NULL,
    -- With keys and values in base64.
    metadata  jsonb NOT NULL,
    -- If set, a placeholder must give this instead of the name.
    alias     text UNIQUE
);

CREATE TABLE e2b_builds (
    id         text PRIMARY KEY,
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    template   text NOT NULL,
    tags       text[] NOT NULL,
    -- The size of the version's sandboxes. Zero is the operator's default, or no bound.
    vcpus          integer NOT NULL,
    memory_mib     integer NOT NULL,
    disk_mib       integer NOT NULL,
    max_vcpus      integer NOT NULL,
    max_memory_mib integer NOT NULL,
    -- The native build, once it has been started. A version names it for longer than it is kept.
    build_id   text UNIQUE,
    -- For each line of its Dockerfile, the step that it came from.
    line_steps text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX e2b_builds_by_template ON e2b_builds (tenant_id, template);

CREATE TABLE e2b_files (
    tenant_id text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    hash      text NOT NULL,
    upload_id text NOT NULL REFERENCES uploads ON DELETE CASCADE,
    PRIMARY KEY (tenant_id, hash)
);
CREATE INDEX e2b_files_by_upload ON e2b_files (upload_id);
