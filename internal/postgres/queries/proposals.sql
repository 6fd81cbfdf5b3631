-- name: ProposalByKey :one
SELECT id, asked_expiry, fingerprint, body, metadata FROM proposals
WHERE workspace_id = $1 AND idempotency_key = $2 AND host_id = $3 AND host_tenant = $4;

-- name: Contents :many
SELECT id, body, metadata FROM proposals WHERE id = ANY(@ids::uuid[]);

-- name: Attempts :many
SELECT * FROM attempts WHERE proposal_id = $1 ORDER BY number;

-- name: DueProposals :many
-- A lapsed permit goes back to its grant, so a proposal is left for later if that grant is locked.
SELECT s.proposal_id FROM proposal_states s
WHERE s.due_at <= @now::timestamptz AND (NOT s.has_permits OR NOT EXISTS (
    SELECT 1 FROM permits p WHERE p.proposal_id = s.proposal_id AND p.state = 'issued'
        AND (SELECT g.id FROM grants g WHERE g.id = p.grant_id FOR NO KEY UPDATE SKIP LOCKED) IS NULL OFFSET 0))
ORDER BY s.due_at LIMIT @max_rows::integer FOR UPDATE OF s SKIP LOCKED;
