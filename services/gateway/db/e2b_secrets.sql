-- name: PutE2BSecret :exec
INSERT INTO e2b_secrets (secret_id, name, metadata, alias) VALUES (@secret_id, @name, @metadata, @alias)
ON CONFLICT (secret_id) DO UPDATE SET metadata = excluded.metadata;

-- name: AdoptE2BSecret :exec
INSERT INTO e2b_secrets (secret_id, name, metadata, alias)
SELECT s.id, @name, @metadata, @alias FROM secrets s WHERE s.tenant_id = @tenant_id AND s.name = @native_name
ON CONFLICT DO NOTHING;

-- name: ListE2BSecrets :many
-- One that was made natively has no row of E2B's, and is known by its own name. Of two with the wanted name, E2B's is first.
SELECT s.id, s.name AS native_name, s.hosts, s.version, s.created_at, s.updated_at,
    coalesce(e.name, s.name)::text AS name, coalesce(e.metadata, '{}')::jsonb AS metadata, e.alias
FROM secrets s LEFT JOIN e2b_secrets e ON e.secret_id = s.id
WHERE s.tenant_id = @tenant_id
  AND (@wanted::text = '' OR @wanted IN ('sec_' || s.id, e.alias) OR e.name IN (@wanted, lower(@wanted))
      OR e.name IS NULL AND s.name = @wanted)
  AND (@cursor_id::text = '' OR (s.created_at, s.id) < (@cursor_time::timestamptz, @cursor_id))
ORDER BY (e.name = lower(@wanted)) IS TRUE DESC, s.created_at DESC, s.id DESC LIMIT @row_limit;
