-- +goose Up
-- The ports that anyone may reach. A fork is another sandbox, and so has none.
CREATE TABLE public_ports (
    sandbox_id text NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    port       integer NOT NULL CHECK (port BETWEEN 1 AND 65535),
    shared_by  text NOT NULL,
    shared_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (sandbox_id, port)
);

-- Gateways remember that a port is private too, so an insert is announced as well.
-- +goose StatementBegin
CREATE FUNCTION announce_port_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('access_changed', coalesce(NEW.sandbox_id, OLD.sandbox_id));
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce AFTER INSERT OR DELETE ON public_ports
    FOR EACH ROW EXECUTE FUNCTION announce_port_change();

-- A link is a token that has no JWT, so it expires, is revoked and ends with its maker as any token does.
CREATE TABLE port_links (
    token_id   text PRIMARY KEY REFERENCES tokens ON DELETE CASCADE,
    sandbox_id text NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
    port       integer NOT NULL
);
CREATE INDEX port_links_by_port ON port_links (sandbox_id, port);
