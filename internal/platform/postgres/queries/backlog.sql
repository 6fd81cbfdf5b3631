-- name: CountBacklog :one
SELECT count(*) FROM proposal_states s
WHERE s.host_id = @host_id AND s.next_attempt_at IS NOT NULL
    AND (SELECT p.profile_id FROM proposals p WHERE p.id = s.proposal_id) = @profile_id;

-- name: SweepBacklog :many
-- A run of the backlog, and whether each delivery's job will never run it. One that is held is meant to have none.
SELECT s.host_id, s.proposal_id, s.job_id, (s.held_job_id IS DISTINCT FROM s.job_id AND coalesce((
    SELECT j.finalized_at IS NOT NULL OR (j.state = 'running' AND j.attempted_at < @stuck_before::timestamptz)
    FROM river_job j WHERE j.id = s.job_id), true))::boolean AS lost
FROM proposal_states s
WHERE s.next_attempt_at IS NOT NULL AND (s.host_id, s.proposal_id) > (@after_host_id::bigint, @after_id::uuid)
ORDER BY s.host_id, s.proposal_id LIMIT @max_rows::integer;

-- name: RunningJobsExcept :many
SELECT (j.args ->> 'id')::uuid AS proposal_id, j.id AS job_id, j.attempted_by[array_length(j.attempted_by, 1)]::text AS worker
FROM river_job j
WHERE j.state = 'running' AND j.attempted_by[array_length(j.attempted_by, 1)] <> ALL(@workers::text[])
    AND j.id = (SELECT s.job_id FROM proposal_states s WHERE s.proposal_id = (j.args ->> 'id')::uuid AND s.next_attempt_at IS NOT NULL);

-- name: DeleteJobs :exec
DELETE FROM river_job WHERE id = ANY(@ids::bigint[]);
