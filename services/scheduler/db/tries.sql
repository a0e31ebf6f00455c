-- name: NoteRepeatedCall :exec
INSERT INTO repeated_calls (id, latest_try) VALUES (@id, @try)
ON CONFLICT (id) DO UPDATE SET latest_try = greatest(repeated_calls.latest_try, excluded.latest_try);

-- name: IsTryAbandoned :one
SELECT EXISTS (SELECT FROM repeated_calls WHERE id = @id AND latest_try > @try);

-- name: ForgetOldCalls :exec
DELETE FROM repeated_calls WHERE repeated_at < now() - interval '7 days';
