-- name: LockRegistry :exec
-- Registrations are rare and their rules span rows, so they take turns.
SELECT pg_advisory_xact_lock(hashtext('govern registry ' || current_schema()));

-- name: InsertHost :one
WITH host AS (INSERT INTO hosts (workspace_id, name) VALUES ($1, $2) RETURNING *),
    health AS (INSERT INTO host_health (host_id) SELECT id FROM host)
SELECT * FROM host;

-- name: HostByName :one
SELECT * FROM hosts WHERE workspace_id = $1 AND name = $2;

-- name: UpdateHost :exec
UPDATE hosts SET version = version + 1, require_permits = $2, permit_exceptions = $3 WHERE id = $1;

-- name: HostVersion :one
SELECT version FROM hosts WHERE id = $1;

-- name: Profiles :many
SELECT p.id, p.name, p.policy, sqlc.embed(h),
    EXISTS (SELECT 1 FROM bindings b WHERE b.profile_id = p.id AND b.name = 'action_proposal_sink') AS has_sink
FROM profiles p JOIN hosts h ON h.id = p.host_id
WHERE p.workspace_id = @workspace_id AND @host_id::bigint IN (0, p.host_id)
ORDER BY h.name, p.name;

-- name: Profile :one
-- Apart from Profiles, since a plan that is made once cannot use the index for an optional name.
SELECT p.id, p.name, p.policy, sqlc.embed(h),
    EXISTS (SELECT 1 FROM bindings b WHERE b.profile_id = p.id AND b.name = 'action_proposal_sink') AS has_sink
FROM profiles p JOIN hosts h ON h.id = p.host_id
WHERE p.workspace_id = @workspace_id AND p.name = @name;

-- name: ProfileDocument :one
SELECT document FROM profiles WHERE id = $1;

-- name: StoreProfile :one
INSERT INTO profiles (workspace_id, host_id, name, policy, document) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (workspace_id, name) DO UPDATE SET policy = excluded.policy, document = excluded.document, updated_at = now()
RETURNING id;

-- name: Bindings :many
SELECT name, url, version, credential_id FROM bindings WHERE profile_id = $1 ORDER BY name;

-- name: DeleteBindings :exec
DELETE FROM bindings WHERE profile_id = $1;

-- name: InsertBinding :exec
INSERT INTO bindings (profile_id, name, url, version, credential_id) VALUES ($1, $2, $3, $4, $5);

-- name: SinkCredentials :many
SELECT * FROM credentials c WHERE c.host_id = $1 AND c.id IN (
    SELECT b.credential_id FROM bindings b JOIN profiles p ON p.id = b.profile_id
    WHERE p.host_id = $1 AND b.name = 'action_proposal_sink');

-- name: RebindCredentials :execrows
UPDATE bindings SET credential_id = @new_id WHERE credential_id = ANY(@old_ids::uuid[]);
