-- +goose Up
-- What the object store has. A blob is removed, in the transaction that deletes its row, once nothing holds it.
CREATE TABLE blobs (
    digest     text PRIMARY KEY,
    size_bytes bigint NOT NULL
);

CREATE TABLE blob_holds (
    -- Such as version/<template>/<number>, build/<id> or upload/<id>.
    holder      text NOT NULL,
    -- The manifest of the image as a part of which the blob is held, or empty.
    image       text NOT NULL,
    digest      text NOT NULL REFERENCES blobs,
    -- Whose storage it counts toward, if anyone's.
    tenant_id   text REFERENCES tenants ON DELETE SET NULL,
    -- A released hold stays for a grace period, and then for as long as a sandbox or a snapshot has its image.
    released_at timestamptz,
    PRIMARY KEY (holder, image, digest)
);
CREATE INDEX blob_holds_by_digest ON blob_holds (digest);
CREATE INDEX blob_holds_by_image ON blob_holds (image);
CREATE INDEX blob_holds_by_tenant ON blob_holds (tenant_id, digest);
CREATE INDEX blob_holds_released ON blob_holds (released_at) WHERE released_at IS NOT NULL;

-- The part of a tenant's used storage that is blobs.
CREATE TABLE blob_storage (
    tenant_id text PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    bytes     bigint NOT NULL
);

CREATE VIEW images_in_use AS
    SELECT tenant_id, template_digest AS image FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted'
    UNION ALL
    SELECT tenant_id, template_digest FROM snapshots WHERE state <> 'deleted';

-- +goose StatementBegin
-- Charges a tenant once for each blob that it holds. The quota's row is locked first, so that the sum is current.
CREATE FUNCTION charge_blobs(tenant text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    was bigint;
    becomes bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM tenants WHERE id = tenant AND state <> 'deleting') THEN
        RETURN;
    END IF;
    PERFORM FROM quotas WHERE tenant_id = tenant FOR NO KEY UPDATE;
    was := coalesce((SELECT bytes FROM blob_storage WHERE tenant_id = tenant), 0);
    SELECT coalesce(sum(size_bytes), 0) INTO becomes FROM blobs
    WHERE digest IN (SELECT digest FROM blob_holds WHERE tenant_id = tenant);
    IF becomes <> was THEN
        PERFORM charge_quota(tenant, true, more_bytes => becomes - was);
        INSERT INTO blob_storage VALUES (tenant, becomes) ON CONFLICT (tenant_id) DO UPDATE SET bytes = excluded.bytes;
        PERFORM meter(tenant, 'templates/' || tenant, '{}', 0, 0, becomes);
    END IF;
END $$;

-- Adds a holder to an image that has one, and reports whether it had. With a null tenant nobody is charged.
CREATE FUNCTION hold_image(new_holder text, tenant text, manifest text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    held boolean;
BEGIN
    INSERT INTO blob_holds (holder, image, digest, tenant_id)
    SELECT DISTINCT new_holder, image, digest, tenant FROM blob_holds WHERE image = manifest AND image <> ''
    ON CONFLICT (holder, image, digest) DO UPDATE SET tenant_id = excluded.tenant_id, released_at = NULL;
    held := FOUND;
    PERFORM charge_blobs(tenant);
    RETURN held;
END $$;

-- The same for one blob.
CREATE FUNCTION hold_blob(new_holder text, tenant text, blob text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    held boolean;
BEGIN
    INSERT INTO blob_holds (holder, image, digest, tenant_id)
    SELECT new_holder, '', digest, tenant FROM blobs WHERE digest = blob FOR KEY SHARE
    ON CONFLICT (holder, image, digest) DO UPDATE SET tenant_id = excluded.tenant_id, released_at = NULL;
    held := FOUND;
    PERFORM charge_blobs(tenant);
    RETURN held;
END $$;

-- A tenant goes on paying for an image that is no version's while its own sandboxes or snapshots have it.
CREATE FUNCTION release_holds(old_holder text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    tenant text := (SELECT max(tenant_id) FROM blob_holds WHERE holder = old_holder);
BEGIN
    UPDATE blob_holds h SET
        released_at = coalesce(h.released_at, now()),
        tenant_id = CASE WHEN EXISTS (SELECT FROM images_in_use u WHERE u.tenant_id = tenant AND u.image = h.image)
            AND (old_holder LIKE 'version/%' OR NOT EXISTS (
                SELECT FROM blob_holds v WHERE v.image = h.image AND v.holder LIKE 'version/%' AND v.released_at IS NULL))
            THEN tenant END
    WHERE h.holder = old_holder;
    PERFORM charge_blobs(tenant);
END $$;

-- Its argument is the kind of holder.
CREATE FUNCTION release_holds_of_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM release_holds(TG_ARGV[0] || '/' || OLD.id);
    RETURN NULL;
END $$;
-- +goose StatementEnd

ALTER TABLE templates
    ADD shared       boolean NOT NULL DEFAULT false,
    -- A build takes its version's number as it starts, so the later one has the higher.
    ADD last_version integer NOT NULL DEFAULT 0;
UPDATE templates SET shared = (tenant_id IS NULL), last_version = 1;
CREATE UNIQUE INDEX templates_shared ON templates (name) WHERE shared;

CREATE TABLE template_versions (
    -- <template>/<number>
    id          text PRIMARY KEY,
    template_id text NOT NULL REFERENCES templates ON DELETE CASCADE,
    number      integer NOT NULL,
    -- Of the OCI manifest in the object store.
    digest      text NOT NULL,
    size_bytes  bigint NOT NULL DEFAULT 0,
    requires    text[] NOT NULL DEFAULT '{}',
    build_id    text NOT NULL DEFAULT '',
    created_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (template_id, number)
);
CREATE TRIGGER release_holds AFTER DELETE ON template_versions FOR EACH ROW EXECUTE FUNCTION release_holds_of_row('version');

CREATE TABLE template_tags (
    template_id text NOT NULL,
    tag         text NOT NULL,
    number      integer NOT NULL,
    PRIMARY KEY (template_id, tag),
    FOREIGN KEY (template_id, number) REFERENCES template_versions (template_id, number) ON DELETE CASCADE
);

INSERT INTO template_versions (id, template_id, number, digest) SELECT id || '/1', id, 1, digest FROM templates;
INSERT INTO template_tags SELECT id, 'latest', 1 FROM templates;
ALTER TABLE templates DROP digest;

-- +goose StatementBegin
-- A tenant's own template hides a shared one of the same name, once it has a version.
CREATE FUNCTION visible_template(tenant text, wanted text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT t.id FROM templates t WHERE coalesce(t.tenant_id, '') = tenant AND t.name = wanted
            AND EXISTS (SELECT FROM template_versions v WHERE v.template_id = t.id)),
        (SELECT t.id FROM templates t WHERE t.shared AND t.name = wanted));
END $$;

-- A reference is name, name:tag or name@number.
CREATE FUNCTION resolve_template(tenant text, reference text) RETURNS SETOF template_versions LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts text[] := regexp_match(reference, '^([^:@]+)(?::([^:@]+)|@([0-9]{1,9}))?$');
    found_id text := visible_template(tenant, parts[1]);
BEGIN
    RETURN QUERY SELECT * FROM template_versions v WHERE v.template_id = found_id AND v.number = coalesce(
        parts[3]::integer,
        (SELECT g.number FROM template_tags g WHERE g.template_id = found_id AND g.tag = coalesce(parts[2], 'latest')));
END $$;

-- Null if there is no such template. An empty tenant sees the shared ones.
CREATE FUNCTION template_digest(tenant text, reference text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT digest FROM resolve_template(tenant, reference)
$$;

-- Makes an image that needs no build the only version of a template, which is shared if it has no tenant.
CREATE FUNCTION install_template(tenant text, template_name text, manifest text, bytes bigint DEFAULT 0) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    t templates;
BEGIN
    INSERT INTO templates (id, tenant_id, name, shared)
    VALUES (left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 20), tenant, template_name, tenant IS NULL)
    ON CONFLICT (coalesce(tenant_id, ''), name) DO UPDATE SET name = excluded.name RETURNING * INTO t;
    IF NOT EXISTS (SELECT FROM template_versions WHERE template_id = t.id AND number = t.last_version AND digest = manifest) THEN
        UPDATE templates SET last_version = last_version + 1 WHERE id = t.id RETURNING * INTO t;
        DELETE FROM template_versions WHERE template_id = t.id;
        INSERT INTO template_versions (id, template_id, number, digest, size_bytes)
        VALUES (t.id || '/' || t.last_version, t.id, t.last_version, manifest, bytes);
        INSERT INTO template_tags VALUES (t.id, 'latest', t.last_version);
    END IF;
    PERFORM hold_image('version/' || t.id || '/' || t.last_version, tenant, manifest);
END $$;
-- +goose StatementEnd

CREATE TABLE uploads (
    id         text PRIMARY KEY,
    tenant_id  text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    digest     text NOT NULL,
    size_bytes bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX uploads_by_tenant ON uploads (tenant_id, created_at, id);
CREATE TRIGGER release_holds AFTER DELETE ON uploads FOR EACH ROW EXECUTE FUNCTION release_holds_of_row('upload');

CREATE TABLE builds (
    id           text PRIMARY KEY,
    tenant_id    text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- The template may have been deleted since.
    template_id  text NOT NULL,
    template     text NOT NULL,
    version      integer NOT NULL,
    tags         text[] NOT NULL,
    state        text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    error_code   text NOT NULL DEFAULT '',
    error_detail text NOT NULL DEFAULT '',
    -- What to build, with its arguments and credentials. It is dropped when the build ends.
    spec         sealed,
    job_id       bigint NOT NULL,
    -- Rises when a worker takes the build, and fences off the one before. A worker that lets its lease pass is dead.
    attempt      integer NOT NULL DEFAULT 0,
    leased_until timestamptz NOT NULL DEFAULT now(),
    log_bytes    bigint NOT NULL DEFAULT 0,
    created_by   text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    started_at   timestamptz,
    ended_at     timestamptz
);
CREATE INDEX builds_by_tenant ON builds (tenant_id, created_at, id);
CREATE INDEX builds_under_way ON builds (template_id) WHERE ended_at IS NULL;
CREATE INDEX builds_by_end ON builds (ended_at);
CREATE INDEX sandboxes_of_builds ON sandboxes (tenant_id) WHERE labels ? 'glovebox.build' AND state <> 'deleted';
CREATE TRIGGER require_active_tenant BEFORE INSERT ON builds FOR EACH ROW EXECUTE FUNCTION require_active_tenant();
CREATE TRIGGER release_holds AFTER DELETE ON builds FOR EACH ROW EXECUTE FUNCTION release_holds_of_row('build');

CREATE TABLE build_logs (
    build_id text NOT NULL REFERENCES builds ON DELETE CASCADE,
    -- Where in the log the data ends.
    until    bigint NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (build_id, until)
);

-- +goose StatementBegin
CREATE FUNCTION audit_build_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_system_event(
        NEW.tenant_id, '', 'build.' || CASE NEW.state WHEN 'running' THEN 'started' ELSE NEW.state END,
        CASE NEW.state WHEN 'failed' THEN 'failed' ELSE 'succeeded' END, NEW.error_code,
        json_build_object('build', NEW.id, 'template', NEW.template, 'version', NEW.version, 'created_by', NEW.created_by));
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER audit_build_state AFTER UPDATE OF state ON builds FOR EACH ROW
    WHEN (OLD.state <> NEW.state AND NEW.state <> 'queued') EXECUTE FUNCTION audit_build_state();
