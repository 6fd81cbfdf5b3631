-- name: LiveHashes :many
SELECT hash FROM api_keys WHERE hash = ANY(@hashes::bytea[]) AND (ends_at IS NULL OR ends_at > now());
