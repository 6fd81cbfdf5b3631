-- name: InsertWorkspace :one
INSERT INTO workspaces (slug) VALUES ($1) ON CONFLICT DO NOTHING RETURNING *;

-- name: Workspaces :many
SELECT * FROM workspaces ORDER BY slug;

-- name: WorkspaceBySlug :one
SELECT * FROM workspaces WHERE slug = $1;

-- name: InsertKey :exec
INSERT INTO api_keys (id, workspace_id, hash, name, role, host_id, profile_id, writers, tools, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: Keys :many
-- By hash or by workspace: the caller gives one, and null for the other.
SELECT sqlc.embed(k), w.slug AS workspace, h.name AS host, p.name AS profile
FROM api_keys k JOIN workspaces w ON w.id = k.workspace_id
    LEFT JOIN hosts h ON h.id = k.host_id LEFT JOIN profiles p ON p.id = k.profile_id
WHERE k.hash = sqlc.narg(hash) OR k.workspace_id = sqlc.narg(workspace_id)
ORDER BY k.id;

-- name: LiveKey :one
SELECT sqlc.embed(k), w.slug AS workspace, h.name AS host, p.name AS profile
FROM api_keys k JOIN workspaces w ON w.id = k.workspace_id
    LEFT JOIN hosts h ON h.id = k.host_id LEFT JOIN profiles p ON p.id = k.profile_id
WHERE k.hash = $1 AND (k.ends_at IS NULL OR k.ends_at > now());

-- name: EndKey :execrows
-- A key's end can come sooner, never later.
UPDATE api_keys SET ends_at = least(ends_at, now() + make_interval(secs => @seconds::float8))
WHERE id = @id AND workspace_id = @workspace_id;

-- name: KeepKey :exec
UPDATE api_keys SET ends_at = NULL WHERE id = $1 AND ends_at > now();
