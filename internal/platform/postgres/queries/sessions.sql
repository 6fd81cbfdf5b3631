-- name: InsertSession :exec
-- A secret keeps only its newest sessions, so that signing in again and again stores no more.
WITH dropped AS (
    DELETE FROM sessions WHERE hash IN (
        SELECT s.hash FROM sessions s WHERE s.secret_hash = @secret_hash ORDER BY s.ends_at DESC OFFSET @keep::integer)
)
INSERT INTO sessions (hash, secret_hash, ends_at) VALUES (@hash, @secret_hash, now() + make_interval(secs => @seconds::float8));

-- name: SessionSecret :one
SELECT secret_hash FROM sessions WHERE hash = $1 AND ends_at > now();

-- name: DeleteSession :exec
DELETE FROM sessions WHERE hash = $1;
