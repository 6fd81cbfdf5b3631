-- name: CountRedeliverable :one
SELECT count(*) FROM proposal_states s JOIN proposals p ON p.id = s.proposal_id
WHERE s.workspace_id = @workspace_id AND s.host_id = @host_id AND s.status = ANY(@statuses::text[])
    AND s.proposal_id >= @from_id AND s.proposal_id < @below AND p.expires_at > now();

-- name: Redeliverable :many
SELECT s.proposal_id FROM proposal_states s
WHERE s.workspace_id = @workspace_id AND s.host_id = @host_id AND s.status = @status
    AND s.proposal_id >= @from_id AND s.proposal_id < @below
    AND (SELECT p.expires_at FROM proposals p WHERE p.id = s.proposal_id) > now()
ORDER BY s.proposal_id DESC LIMIT @max_rows::integer;
