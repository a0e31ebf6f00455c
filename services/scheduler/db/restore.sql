-- name: RaiseEpoch :exec
UPDATE sandboxes SET epoch = @epoch WHERE id = @id;

-- name: PassPolicyVersion :exec
-- Gives the policy a version above the host's, if it is below that.
UPDATE sandboxes s SET policy_revision = sqlc.arg(version)::bigint + 1 - l.revision
FROM library_revisions l
WHERE s.id = @id AND l.tenant_id = s.tenant_id AND s.policy_revision + l.revision < sqlc.arg(version)::bigint;
