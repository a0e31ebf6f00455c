-- +goose Up
-- What a version's labels ask of placement.
ALTER TABLE template_versions
    -- Zero leaves it to the operator's default.
    ADD COLUMN memory_mib integer NOT NULL DEFAULT 0,
    -- As requires, but only for a sandbox that names no runtime.
    ADD COLUMN implies    text[] NOT NULL DEFAULT '{}';
