-- name: PermitsOf :many
SELECT * FROM permits WHERE proposal_id = ANY(@ids::uuid[]) ORDER BY proposal_id, issued_at, id;

-- name: StorePermits :exec
INSERT INTO permits (id, proposal_id, grant_id, state, credential_hash, issued_at, expires_at, redeemed_at)
SELECT unnest(@id::uuid[]), unnest(@proposal_id::uuid[]), unnest(@grant_id::uuid[]), unnest(@state::text[]),
    unnest(@credential_hash::bytea[]), unnest(@issued_at::timestamptz[]), unnest(@expires_at::timestamptz[]),
    nullif(unnest(@redeemed_at::timestamptz[]), '0001-01-01 00:00:00+00')
ON CONFLICT (id) DO UPDATE SET state = excluded.state, redeemed_at = excluded.redeemed_at;

-- name: LockGrants :many
-- Those named, and those that may cover a host and tenant, oldest first. One that another transaction holds comes unlocked.
WITH wanted AS (
    SELECT @ids::uuid[] || ARRAY(
        SELECT g.id FROM grants g
        WHERE g.host_id = ANY(@host_ids::bigint[]) AND coalesce(g.host_tenant, '') = ANY(@host_tenants::text[])
            AND g.revoked_at IS NULL AND (g.expires_at IS NULL OR g.expires_at > now())
    ) AS ids
), locked AS (
    SELECT * FROM grants WHERE id = ANY((SELECT ids FROM wanted)::uuid[]) FOR NO KEY UPDATE SKIP LOCKED
)
SELECT *, false AS busy FROM locked
UNION ALL
SELECT *, true FROM grants WHERE id = ANY((SELECT ids FROM wanted)::uuid[]) AND id <> ALL(ARRAY(SELECT id FROM locked))
ORDER BY 1;

-- name: StoreGrantUse :exec
UPDATE grants SET used = $2 WHERE id = $1;

-- name: InsertGrant :exec
INSERT INTO grants (id, workspace_id, host_id, profile_id, host_tenant, kinds, max_permits, expires_at, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: RevokeGrant :execrows
UPDATE grants SET revoked_at = now() WHERE id = $1 AND workspace_id = $2 AND revoked_at IS NULL;

-- name: Grants :many
SELECT sqlc.embed(g), h.name AS host, p.name AS profile
FROM grants g JOIN hosts h ON h.id = g.host_id LEFT JOIN profiles p ON p.id = g.profile_id
WHERE g.workspace_id = @workspace_id AND @host_id::bigint IN (0, g.host_id)
    AND g.id < @below AND (sqlc.narg(id)::uuid IS NULL OR g.id = sqlc.narg(id))
ORDER BY g.id DESC LIMIT @max_rows::integer;
