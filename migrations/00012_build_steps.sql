-- +goose Up
-- The cache of Dockerfile steps.
CREATE TABLE build_steps (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id    text NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- A hash of all that went into the step, and of the version of that recipe.
    key          text NOT NULL,
    -- Empty for a step that changed no file.
    layer_digest text NOT NULL,
    size_bytes   bigint NOT NULL,
    used_at      timestamptz NOT NULL DEFAULT now(),
    UNIQUE (tenant_id, key)
);
CREATE INDEX build_steps_by_use ON build_steps (used_at);
CREATE TRIGGER release_holds AFTER DELETE ON build_steps FOR EACH ROW EXECUTE FUNCTION release_holds_of_row('step');
