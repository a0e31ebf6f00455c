-- name: GetPortExposure :one
SELECT s.tenant_id, (t.state <> 'active')::boolean AS suspended, coalesce(public_ports_allowed(s.tenant_id), true)::boolean AS allowed,
       EXISTS (SELECT FROM public_ports p WHERE p.sandbox_id = s.id AND p.port IN (0, @port::integer)) AS shared
FROM sandboxes s JOIN tenants t ON t.id = s.tenant_id WHERE s.id = @sandbox_id;

-- name: LockSandboxPorts :exec
SELECT pg_advisory_xact_lock(hashtext('public_ports'), hashtext(@sandbox_id::text));

-- name: SharePort :exec
INSERT INTO public_ports (sandbox_id, port, shared_by) VALUES (@sandbox_id, @port, @shared_by) ON CONFLICT DO NOTHING;

-- name: UnsharePort :exec
DELETE FROM public_ports WHERE sandbox_id = @sandbox_id AND port = @port;

-- name: ListPublicPorts :many
SELECT * FROM public_ports WHERE sandbox_id = @sandbox_id ORDER BY port;

-- name: InsertPortLink :exec
INSERT INTO port_links (token_id, sandbox_id, port) VALUES (@token_id, @sandbox_id, @port) ON CONFLICT DO NOTHING;

-- name: GetPortLink :one
SELECT token_id FROM port_links WHERE token_id = @token_id AND sandbox_id = @sandbox_id AND port = @port;

-- name: ListPortLinks :many
SELECT t.* FROM port_links l JOIN tokens t ON t.id = l.token_id JOIN standing_tokens standing ON standing.id = t.id
WHERE l.sandbox_id = @sandbox_id AND l.port = @port AND least(t.expires_at, standing.key_expires_at) > now()
  AND (t.created_at, t.id) < (@before_time::timestamptz, @before_id::text)
ORDER BY t.created_at DESC, t.id DESC LIMIT @row_limit;
