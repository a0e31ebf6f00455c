-- +goose Up
CREATE TABLE idempotent_requests (
    -- Empty for platform admins.
    tenant_id    text NOT NULL,
    key          text NOT NULL,
    request_hash bytea NOT NULL,
    -- The ids of all that the request makes derive from this, so every repeat of it names the same work.
    seed         text NOT NULL,
    -- How many tries were not definitely refused. At zero nothing was done, and the key is free again.
    tries        integer NOT NULL DEFAULT 1,
    -- The answer, once a try has succeeded.
    status       integer,
    body         bytea,
    expires_at   timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, key)
);
CREATE INDEX idempotent_requests_by_expiry ON idempotent_requests (expires_at);
