-- name: InsertWorkspace :one
INSERT INTO workspaces (slug) VALUES ($1) ON CONFLICT DO NOTHING RETURNING *;

-- name: Workspaces :many
SELECT * FROM workspaces ORDER BY slug;

-- name: WorkspaceBySlug :one
SELECT * FROM workspaces WHERE slug = $1;

-- name: InsertKey :exec
WITH new_key AS (
    INSERT INTO api_keys (id, workspace_id, name, email, role, host_id, profile_id, host_tenant, writers, tools, created_at, expires_at, ends_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12)
)
INSERT INTO key_secrets (hash, key_id) VALUES ($13, $1);

-- name: Keys :many
SELECT * FROM named_keys
WHERE workspace_id = @workspace_id AND id < @below AND (sqlc.narg(id)::uuid IS NULL OR id = sqlc.narg(id))
ORDER BY id DESC LIMIT @max_rows::integer;

-- name: KeyByHash :one
SELECT sqlc.embed(k), s.ends_at AS secret_ends_at, coalesce(least(k.ends_at, s.ends_at) > now(), true)::boolean AS live
FROM key_secrets s JOIN named_keys k ON k.id = s.key_id WHERE s.hash = $1;

-- name: LiveHashes :many
SELECT s.hash FROM key_secrets s JOIN api_keys k ON k.id = s.key_id
WHERE s.hash = ANY(@hashes::bytea[]) AND coalesce(least(k.ends_at, s.ends_at) > now(), true);

-- name: KeyNames :many
SELECT id, name FROM api_keys WHERE id IN (SELECT key_id FROM events WHERE proposal_id = $1) ORDER BY id;

-- name: ReplaceSecret :exec
WITH earlier AS (
    UPDATE key_secrets SET ends_at = least(ends_at, now() + make_interval(secs => @seconds::float8)) WHERE key_id = @key_id
)
INSERT INTO key_secrets (hash, key_id) VALUES (@hash, @key_id);

-- name: EndKey :execrows
-- A key's end can come sooner, never later.
UPDATE api_keys SET ends_at = least(ends_at, now() + make_interval(secs => @seconds::float8))
WHERE id = @id AND workspace_id = @workspace_id;

-- name: KeepKey :exec
UPDATE api_keys SET ends_at = NULL WHERE id = $1 AND ends_at > now();
