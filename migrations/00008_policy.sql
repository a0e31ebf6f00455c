-- +goose Up
-- What package keyring has encrypted. Rotation finds every column of this type.
CREATE DOMAIN sealed AS bytea CHECK (octet_length(VALUE) >= 97);

-- Every tenant has a row, which is locked for any change of its ceiling, profiles or secrets.
CREATE TABLE tenant_policies (
    tenant_id      text PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    -- Rises with every such change.
    revision       bigint NOT NULL DEFAULT 0,
    ceiling        jsonb NOT NULL DEFAULT '{}',
    -- Made for the tenant's first sandbox.
    ca_certificate text NOT NULL DEFAULT '',
    ca_key         sealed
);
INSERT INTO tenant_policies (tenant_id) SELECT id FROM tenants;

-- Its one row is the same for the operator's shared profiles.
CREATE TABLE shared_policies (revision bigint NOT NULL);
INSERT INTO shared_policies VALUES (0);

CREATE VIEW library_revisions AS
    SELECT t.tenant_id, (t.revision + (SELECT revision FROM shared_policies))::bigint AS revision FROM tenant_policies t;

CREATE TABLE profiles (
    id          text PRIMARY KEY,
    -- A profile with no tenant is shared with all.
    tenant_id   text REFERENCES tenants ON DELETE CASCADE,
    name        text NOT NULL,
    description text NOT NULL,
    policy      jsonb NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX profiles_by_name ON profiles (coalesce(tenant_id, ''), name);

CREATE TABLE secrets (
    id          text PRIMARY KEY,
    tenant_id   text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name        text NOT NULL,
    description text NOT NULL,
    hosts       text[] NOT NULL,
    value       sealed NOT NULL,
    -- Rises when the value is replaced.
    version     bigint NOT NULL DEFAULT 1,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, name)
);

ALTER TABLE sandboxes
    ADD policy          jsonb NOT NULL DEFAULT '{}',
    ADD policy_grants   jsonb NOT NULL DEFAULT '[]',
    -- Rises when either changes. With the library's revision added, it is the version of the effective policy.
    ADD policy_revision bigint NOT NULL DEFAULT 1;
-- The source's, which a sandbox made from the snapshot inherits.
ALTER TABLE snapshots ADD policy jsonb NOT NULL DEFAULT '{}';

CREATE OR REPLACE VIEW assignments WITH (security_barrier) AS
    SELECT 'sandbox' AS kind, id, state, epoch, policy_revision + revision AS policy_version
    FROM sandboxes JOIN library_revisions USING (tenant_id)
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15)
    UNION ALL
    SELECT 'snapshot', id, state, 0, 0 FROM snapshots
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15);

-- +goose StatementBegin
CREATE FUNCTION add_tenant_policy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tenant_policies (tenant_id) VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE TRIGGER add_policy AFTER INSERT ON tenants FOR EACH ROW EXECUTE FUNCTION add_tenant_policy();

-- Returns a policy.Library. It is stable, and so sees what its caller's statement sees.
CREATE FUNCTION policy_library(tenant text) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT json_build_object(
        'ceiling', (SELECT ceiling FROM tenant_policies WHERE tenant_id = tenant),
        'authority', (SELECT ca_certificate FROM tenant_policies WHERE tenant_id = tenant),
        'own', (SELECT json_object_agg(name, policy) FROM profiles WHERE coalesce(tenant_id, '') = nullif(tenant, '')),
        'shared', (SELECT json_object_agg(name, policy) FROM profiles WHERE coalesce(tenant_id, '') = ''),
        'secrets', (SELECT json_object_agg(name, json_build_object('id', id, 'version', version, 'hosts', hosts))
                    FROM secrets WHERE tenant_id = tenant))
$$;

CREATE FUNCTION public_ports_allowed(tenant text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce((ceiling ->> 'public_ports')::boolean, true) FROM tenant_policies WHERE tenant_id = tenant
$$;

-- Gateways cache each sandbox's command rules, and listen here to forget one sandbox's, or all.
CREATE FUNCTION announce_policy_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('access_changed', 'policy:' || CASE WHEN TG_LEVEL = 'ROW' THEN to_jsonb(NEW) ->> 'id' ELSE '' END);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce_policy AFTER UPDATE OF policy ON sandboxes FOR EACH ROW EXECUTE FUNCTION announce_policy_change();
CREATE TRIGGER announce_policy AFTER INSERT OR UPDATE OR DELETE ON profiles EXECUTE FUNCTION announce_policy_change();
CREATE TRIGGER announce_policy AFTER UPDATE OF ceiling ON tenant_policies EXECUTE FUNCTION announce_policy_change();
CREATE TRIGGER announce AFTER UPDATE OF ceiling ON tenant_policies
    FOR EACH ROW EXECUTE FUNCTION announce_access_change('tenant_id');
