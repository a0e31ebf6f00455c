-- +goose Up
CREATE TABLE hosts (
    id                  text PRIMARY KEY,
    address             text NOT NULL,
    vcpus               integer NOT NULL,
    memory_mib          bigint NOT NULL,
    disk_mib            bigint NOT NULL,
    vcpu_capacity       integer NOT NULL,
    memory_capacity_mib bigint NOT NULL,
    -- Kept by the trigger on sandboxes, so that no code path can leak a reservation.
    reserved_vcpus      integer NOT NULL DEFAULT 0 CHECK (reserved_vcpus >= 0),
    reserved_memory_mib bigint NOT NULL DEFAULT 0 CHECK (reserved_memory_mib >= 0),
    labels              jsonb NOT NULL DEFAULT '{}',
    version             text NOT NULL DEFAULT '',
    -- False from a clean shutdown until the host registers again.
    accepting           boolean NOT NULL DEFAULT true,
    cordoned            boolean NOT NULL DEFAULT false,
    draining            boolean NOT NULL DEFAULT false CHECK (cordoned OR NOT draining),
    -- When direct probes began to fail, and when the last did.
    silent_since        timestamptz,
    probed_at           timestamptz,
    -- For how much of that time a scheduler was there to see them fail.
    silent_seconds      double precision NOT NULL DEFAULT 0,
    lost_at             timestamptz,
    -- The row stays, since ended sandboxes name it. A removed host is also lost.
    removed_at          timestamptz,
    registered_at       timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70);
CREATE INDEX hosts_in_fleet ON hosts (id) WHERE removed_at IS NULL;
CREATE INDEX hosts_needing_care ON hosts (id) WHERE lost_at IS NULL AND (silent_since IS NOT NULL OR draining);

CREATE TABLE host_runtimes (
    host_id        text NOT NULL REFERENCES hosts ON DELETE CASCADE,
    runtime        text NOT NULL,
    isolation      text NOT NULL,
    capabilities   text[] NOT NULL,
    min_memory_mib integer NOT NULL,
    -- The builds whose saved memory the host can restore, the one that it boots first.
    memory_builds  text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (host_id, runtime)
);

CREATE TABLE templates (
    id         text PRIMARY KEY,
    -- A template with no tenant is shared with all.
    tenant_id  text REFERENCES tenants,
    name       text NOT NULL,
    -- Of the OCI manifest in the object store.
    digest     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX templates_by_name ON templates (coalesce(tenant_id, ''), name);

CREATE TABLE sandboxes (
    id                   text PRIMARY KEY,
    tenant_id            text NOT NULL REFERENCES tenants,
    host_id              text NOT NULL REFERENCES hosts,
    state                text NOT NULL CHECK (state IN (
                             'running', 'paused', 'unreachable', 'failed', 'deleted',
                             'creating', 'pausing', 'resuming', 'rolling_back', 'moving', 'deleting')),
    reason               text NOT NULL DEFAULT '',
    -- Rises whenever a change of state is asked of the host.
    epoch                bigint NOT NULL DEFAULT 1,
    -- Whether the sandbox counts against its host's capacity.
    reserved             boolean NOT NULL,

    -- The change under way, so that any scheduler can finish it.
    pending_snapshot_id  text,
    pending_disk_only    boolean NOT NULL DEFAULT false,
    repair_at            timestamptz,
    -- A change that goes to another host raises the epoch again. This counts how often it has.
    pending_epochs       bigint NOT NULL DEFAULT 0,
    -- The host that had the sandbox when the change began, if it has been sent on. That host keeps its copy meanwhile.
    pending_origin       text,
    pending_failed_hosts text[] NOT NULL DEFAULT '{}',
    -- Whether any scheduler but the one that began the epoch may have asked the host for it.
    pending_asked        boolean NOT NULL DEFAULT false,
    -- How far a move has come, and the size of what it has saved, which no quota counts.
    pending_step         text NOT NULL DEFAULT '' CHECK (pending_step IN ('', 'pause', 'upload', 'resume', 'adopt')),
    pending_bytes        bigint NOT NULL DEFAULT 0,

    -- Names the paused state in the object store. No key outlasts the state that it names.
    stored_key           text NOT NULL DEFAULT ''
                         CHECK (stored_key = '' OR state NOT IN ('running', 'unreachable', 'pausing', 'failed', 'deleted')),
    -- What the paused memory fits. Empty for the disk alone.
    memory_build         text NOT NULL DEFAULT '',
    -- Why a paused sandbox is not yet uploaded, or a running one not yet drained, and when that is next tried.
    transfer_problem     text NOT NULL DEFAULT '',
    transfer_failures    integer NOT NULL DEFAULT 0,
    transfer_at          timestamptz NOT NULL DEFAULT now(),

    template             text NOT NULL,
    template_digest      text NOT NULL,
    -- Where the sandbox came from. Neither need still exist.
    snapshot_id          text,
    parent_id            text,
    -- Shared by the children of one fork, which start together or not at all.
    fork_id              text,

    runtime              text NOT NULL,
    isolation            text NOT NULL,
    capabilities         text[] NOT NULL,
    requires             text[] NOT NULL,
    vcpus                integer NOT NULL,
    memory_mib           integer NOT NULL,
    disk_mib             integer NOT NULL,
    timeout_seconds      integer NOT NULL,
    idle_timeout_seconds integer NOT NULL,
    on_timeout           text NOT NULL CHECK (on_timeout IN ('delete', 'pause')),
    auto_resume          boolean NOT NULL,
    env                  jsonb NOT NULL,
    labels               jsonb NOT NULL,
    host_labels          jsonb NOT NULL DEFAULT '{}',

    created_by           text NOT NULL,
    created_at           timestamptz NOT NULL DEFAULT now(),
    -- When the sandbox last began to run.
    started_at           timestamptz,
    -- Unset while it does not run.
    expires_at           timestamptz,
    ended_at             timestamptz
);
-- Deleted rows stay for good, so a query for all live ones repeats this condition, even where ended_at implies it.
CREATE INDEX sandboxes_by_tenant ON sandboxes (tenant_id, created_at, id) WHERE state <> 'deleted';
CREATE INDEX sandboxes_by_host ON sandboxes (host_id, state);
CREATE INDEX sandboxes_live_on_host ON sandboxes (host_id, created_at, id) WHERE ended_at IS NULL;
CREATE INDEX sandboxes_by_expiry ON sandboxes (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX sandboxes_by_repair ON sandboxes (repair_at) WHERE repair_at IS NOT NULL;
CREATE INDEX sandboxes_by_fork ON sandboxes (fork_id) WHERE fork_id IS NOT NULL;
CREATE INDEX sandboxes_to_upload ON sandboxes (host_id, transfer_at) WHERE state = 'paused' AND stored_key = '';

-- +goose StatementBegin
CREATE FUNCTION keep_host_reservations() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND (OLD.reserved, OLD.host_id, OLD.vcpus, OLD.memory_mib)
                          = (NEW.reserved, NEW.host_id, NEW.vcpus, NEW.memory_mib) THEN
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' AND OLD.reserved THEN
        UPDATE hosts SET reserved_vcpus = reserved_vcpus - OLD.vcpus,
                         reserved_memory_mib = reserved_memory_mib - OLD.memory_mib
        WHERE id = OLD.host_id;
    END IF;
    IF TG_OP <> 'DELETE' AND NEW.reserved THEN
        UPDATE hosts SET reserved_vcpus = reserved_vcpus + NEW.vcpus,
                         reserved_memory_mib = reserved_memory_mib + NEW.memory_mib
        WHERE id = NEW.host_id;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER keep_host_reservations AFTER INSERT OR UPDATE OR DELETE ON sandboxes
    FOR EACH ROW EXECUTE FUNCTION keep_host_reservations();

CREATE TABLE snapshots (
    id              text PRIMARY KEY,
    tenant_id       text NOT NULL REFERENCES tenants,
    host_id         text NOT NULL REFERENCES hosts,
    sandbox_id      text NOT NULL,
    name            text NOT NULL,
    state           text NOT NULL CHECK (state IN ('creating', 'ready', 'deleting', 'deleted')),
    kind            text NOT NULL CHECK (kind IN ('full', 'disk')),
    size_bytes      bigint NOT NULL DEFAULT 0,
    stopped_micros  bigint NOT NULL DEFAULT 0,
    repair_at       timestamptz,

    template        text NOT NULL,
    template_digest text NOT NULL,
    runtime         text NOT NULL,
    vcpus           integer NOT NULL,
    memory_mib      integer NOT NULL,
    disk_mib        integer NOT NULL,
    env             jsonb NOT NULL,

    created_by      text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),

    -- As for a paused sandbox.
    stored_key        text NOT NULL DEFAULT '',
    memory_build      text NOT NULL DEFAULT '',
    transfer_problem  text NOT NULL DEFAULT '',
    transfer_failures integer NOT NULL DEFAULT 0,
    transfer_at       timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX snapshots_by_host ON snapshots (host_id, state);
CREATE INDEX snapshots_to_upload ON snapshots (host_id, transfer_at) WHERE state = 'ready' AND stored_key = '';
CREATE INDEX snapshots_by_tenant ON snapshots (tenant_id, created_at, id) WHERE state <> 'deleted';
CREATE INDEX snapshots_to_erase ON snapshots (tenant_id);
CREATE INDEX snapshots_by_repair ON snapshots (repair_at) WHERE repair_at IS NOT NULL;

-- Why a change did not end as asked, for a caller that waits at another scheduler or asks again. A change that is
-- over and has no row here succeeded.
CREATE TABLE failed_changes (
    -- A sandbox, or a snapshot with epoch 0.
    object_id text NOT NULL,
    epoch     bigint NOT NULL,
    code      text NOT NULL,
    detail    text NOT NULL,
    failed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (object_id, epoch)
);

-- All that an agent may read. It signs in as the role glovebox_host_<host id>.
CREATE VIEW assignments WITH (security_barrier) AS
    SELECT 'sandbox' AS kind, id, state, epoch FROM sandboxes
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15)
    UNION ALL
    SELECT 'snapshot', id, state, 0 FROM snapshots
    WHERE current_user::text LIKE 'glovebox\_host\_%' AND host_id = substr(current_user::text, 15);
