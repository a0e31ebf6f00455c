-- name: FindSignInLink :one
SELECT user_id FROM sign_in_links WHERE hash = @hash AND expires_at > now();

-- name: SpendSignInLink :execrows
DELETE FROM sign_in_links WHERE hash = @hash;
