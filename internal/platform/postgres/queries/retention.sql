-- name: LockPrunable :many
-- The conditions repeat those of proposal_states_prunable. The batch ends with the proposal that takes it past max_bytes.
WITH locked AS (
    SELECT s.proposal_id FROM proposal_states s
    WHERE s.status IN ('expired', 'rejected', 'executed') AND s.due_at IS NULL AND s.open_discrepancies = '{}' AND NOT s.pruned
        AND s.proposal_id < @below
        AND (SELECT max(e.recorded_at) FROM events e WHERE e.proposal_id = s.proposal_id) < @quiet_since::timestamptz
    ORDER BY s.proposal_id LIMIT @max_rows::integer FOR NO KEY UPDATE SKIP LOCKED
), sized AS (
    SELECT p.id, p.asked_expiry, p.body, p.metadata,
        sum(octet_length(p.body) + octet_length(p.metadata)) OVER (ORDER BY p.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
    FROM proposals p WHERE p.id = ANY(ARRAY(SELECT proposal_id FROM locked))
)
SELECT id, asked_expiry, body, metadata FROM sized WHERE coalesce(earlier, 0) < @max_bytes::bigint;

-- name: Prune :exec
-- A proposal that is pruned again, after a late attempt, keeps the fingerprint of its real content.
WITH no_attempts AS (
    DELETE FROM attempts WHERE proposal_id = ANY(@id::uuid[])
), marked AS (
    UPDATE proposal_states SET pruned = true WHERE proposal_id = ANY(@id::uuid[])
)
UPDATE proposals p SET fingerprint = coalesce(p.fingerprint, e.fingerprint), body = e.body, metadata = e.metadata, title = @title
FROM (
    SELECT unnest(@id::uuid[]) AS id, unnest(@fingerprint::bytea[]) AS fingerprint,
        unnest(@body::bytea[]) AS body, unnest(@metadata::bytea[]) AS metadata
) e
WHERE p.id = e.id;

-- name: DeleteToolCalls :execrows
DELETE FROM tool_calls WHERE id = ANY(ARRAY(
    SELECT c.id FROM tool_calls c WHERE c.id < @below ORDER BY c.id LIMIT @max_rows::integer FOR UPDATE SKIP LOCKED));

-- name: DeleteActivity :execrows
DELETE FROM host_activity WHERE (host_id, hour) IN (
    SELECT a.host_id, a.hour FROM host_activity a WHERE a.hour < @before::timestamptz LIMIT @max_rows::integer FOR UPDATE SKIP LOCKED);
