-- name: ResolveTemplate :one
SELECT v.digest::text AS digest, v.number::integer AS number, v.requires::text[] AS requires,
       v.implies::text[] AS implies, v.memory_mib::integer AS memory_mib
FROM resolve_template(sqlc.arg(tenant_id)::text, sqlc.arg(reference)::text) v;
