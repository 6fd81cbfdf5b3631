-- name: HoldDeliveries :many
UPDATE proposal_states s SET held_job_id = s.job_id,
    held_route = (SELECT hashtextextended(p.kind || ' ' || p.host_tenant, p.profile_id) FROM proposals p WHERE p.id = s.proposal_id)
WHERE s.proposal_id = ANY(ARRAY(
    SELECT l.proposal_id FROM proposal_states l WHERE l.proposal_id = ANY(@proposal_ids::uuid[]) AND l.job_id = ANY(@job_ids::bigint[])
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING s.job_id;

-- name: NoteRetryAfter :exec
UPDATE proposal_states SET not_before = @not_before::timestamptz WHERE proposal_id = @proposal_id;

-- name: HeldOnRoutes :many
SELECT s.proposal_id, s.job_id FROM unnest(@routes::bigint[]) AS route, LATERAL (
    SELECT proposal_id, job_id FROM proposal_states
    WHERE host_id = @host_id AND held_route = route AND held_job_id = job_id AND next_attempt_at IS NOT NULL
    ORDER BY held_job_id LIMIT @max_each::integer) s;

-- name: Retries :many
-- OFFSET 0 keeps the joins as written: one lookup for each delivery.
SELECT s.proposal_id, s.job_id, s.last_attempt_at, s.next_attempt_at, s.not_before, p.kind, p.host_tenant,
    coalesce((SELECT b.url FROM bindings b WHERE b.profile_id = p.profile_id AND b.name = @sink_binding), '')::text AS sink,
    coalesce((SELECT a.started_at + a.duration_ms * interval '1 ms' FROM attempts a
        WHERE a.proposal_id = s.proposal_id AND a.number = s.attempts - s.failures + 1), s.last_attempt_at)::timestamptz AS first_failure
FROM proposal_states s, LATERAL (SELECT profile_id, kind, host_tenant FROM proposals WHERE id = s.proposal_id OFFSET 0) p
WHERE s.host_id = @host_id AND s.delivery_state = 'retrying' AND s.held_job_id IS DISTINCT FROM s.job_id
    AND s.proposal_id > @after AND s.last_attempt_at >= @attempted_since::timestamptz
ORDER BY s.proposal_id LIMIT @max_rows::integer;
