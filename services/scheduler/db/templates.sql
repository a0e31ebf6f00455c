-- name: ResolveTemplate :one
SELECT v.digest::text AS digest, v.number::integer AS number, v.requires::text[] AS requires
FROM resolve_template(sqlc.arg(tenant_id)::text, sqlc.arg(reference)::text) v;
