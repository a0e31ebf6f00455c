-- +goose Up
-- Signs the certificates of services and hosts. Whoever changes the hosts' roles holds its one row.
CREATE TABLE authority (
    only_one    boolean PRIMARY KEY DEFAULT true CHECK (only_one),
    certificate bytea NOT NULL,
    private_key sealed NOT NULL
);

CREATE TABLE join_tokens (
    id         text PRIMARY KEY,
    name       text NOT NULL,
    -- SHA-256 of the token's random part.
    hash       bytea NOT NULL UNIQUE,
    uses       integer NOT NULL,
    used       integer NOT NULL DEFAULT 0 CHECK (used <= uses),
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);

-- A host has a row here once it has joined, and one in hosts once it has also registered.
CREATE TABLE host_identities (
    id                     text PRIMARY KEY,
    -- The last that it spent.
    join_token_id          text REFERENCES join_tokens,
    -- Of the passwords that the host made up, as Postgres and Redis keep them.
    postgres_verifier      text NOT NULL,
    redis_hash             bytea NOT NULL,
    certificate_expires_at timestamptz NOT NULL,
    joined_at              timestamptz NOT NULL DEFAULT now(),
    removed_at             timestamptz
);

CREATE VIEW removed_hosts AS SELECT id FROM host_identities WHERE removed_at IS NOT NULL;

-- The last import of each template that comes with Glovebox, so that an unchanged file is not read again.
CREATE TABLE shipped_templates (
    name   text PRIMARY KEY,
    -- The file's size and time.
    source text NOT NULL,
    digest text NOT NULL
);
