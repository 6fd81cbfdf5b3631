-- name: ProposalByKey :one
SELECT id, asked_expiry, fingerprint, body, metadata FROM proposals
WHERE workspace_id = $1 AND idempotency_key = $2 AND host_id = $3 AND host_tenant = $4;

-- name: Contents :many
SELECT id, body, metadata FROM proposals WHERE id = ANY(@ids::uuid[]);

-- name: Attempts :many
-- The first and the newest, which may be the same ones.
SELECT * FROM attempts a WHERE a.proposal_id = @proposal_id AND a.number IN (
    (SELECT f.number FROM attempts f WHERE f.proposal_id = @proposal_id ORDER BY f.number LIMIT @first::integer)
    UNION (SELECT n.number FROM attempts n WHERE n.proposal_id = @proposal_id ORDER BY n.number DESC LIMIT @newest::integer))
ORDER BY a.number;

-- name: CountAttempts :one
SELECT count(*) FROM attempts WHERE proposal_id = $1;

-- name: DueProposals :many
-- A lapsed permit goes back to its grant, so a proposal is left for later if that grant is locked.
SELECT s.proposal_id FROM proposal_states s
WHERE s.due_at <= @now::timestamptz AND (NOT s.has_permits OR NOT EXISTS (
    SELECT 1 FROM permits p WHERE p.proposal_id = s.proposal_id AND p.state = 'issued'
        AND (SELECT g.id FROM grants g WHERE g.id = p.grant_id FOR NO KEY UPDATE SKIP LOCKED) IS NULL OFFSET 0))
ORDER BY s.due_at LIMIT @max_rows::integer FOR UPDATE OF s SKIP LOCKED;
