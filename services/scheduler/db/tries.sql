-- name: NoteRepeatedCall :exec
INSERT INTO repeated_calls (id, latest_try) VALUES (@id, @try)
ON CONFLICT (id) DO UPDATE SET latest_try = greatest(repeated_calls.latest_try, excluded.latest_try);

-- name: IsTryAbandoned :one
SELECT EXISTS (SELECT FROM repeated_calls WHERE id = @id AND latest_try > @try);

-- name: ForgetOldCalls :exec
DELETE FROM repeated_calls WHERE repeated_at < now() - interval '7 days';

-- name: NoteRollback :exec
INSERT INTO rollbacks (sandbox_id, id, epoch) VALUES (@sandbox_id, @id, @epoch);

-- name: GetRollbackEpoch :one
SELECT epoch FROM rollbacks WHERE sandbox_id = @sandbox_id AND id = @id;

-- name: ForgetOldRollbacks :exec
DELETE FROM rollbacks WHERE begun_at < now() - interval '7 days';
