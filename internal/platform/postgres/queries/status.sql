-- name: HostStatuses :many
-- For one workspace, or with -1 for all. Each host costs a few index lookups, and a count that stops at max_backlog.
-- BETWEEN keeps host_id in the order, which only the backlog's index gives: with = the planner may walk the primary key.
SELECT sqlc.embed(h), hh.down_since, hh.failed_probes, hh.last_success_at, hh.last_failure_at, hh.last_error, hh.outage,
    (SELECT count(*) FROM (
        SELECT 1 FROM proposal_states s WHERE s.host_id BETWEEN h.id AND h.id AND s.next_attempt_at IS NOT NULL
        ORDER BY s.host_id, s.proposal_id LIMIT @max_backlog::integer) waiting) AS backlog,
    (SELECT count(*) FROM (
        SELECT 1 FROM proposal_states s WHERE s.host_id = h.id AND s.held_job_id = s.job_id AND s.next_attempt_at IS NOT NULL
        ORDER BY s.held_route LIMIT @max_backlog::integer) aside) AS held,
    coalesce((
        SELECT s.proposal_id FROM proposal_states s WHERE s.host_id BETWEEN h.id AND h.id AND s.next_attempt_at IS NOT NULL
        ORDER BY s.host_id, s.proposal_id LIMIT 1), '00000000-0000-0000-0000-000000000000')::uuid AS oldest_id,
    coalesce(d.open, 0)::bigint AS open_discrepancies
FROM hosts h JOIN host_health hh ON hh.host_id = h.id
    LEFT JOIN (
        SELECT o.host_id, count(*) AS open FROM discrepancies o
        WHERE o.closed_at IS NULL AND @workspace_id::bigint IN (-1, o.workspace_id) GROUP BY o.host_id
    ) d ON d.host_id = h.id
WHERE @workspace_id::bigint IN (-1, h.workspace_id) AND @host_id::bigint IN (0, h.id);

-- name: HostActivity :many
-- One row for each host, since a thousand hosts have 24,000 hours between them.
SELECT h.name, array_agg(extract(epoch FROM a.hour - @since::timestamptz)::integer / 3600)::integer[] AS hours,
    array_agg(a.delivered)::bigint[] AS delivered, array_agg(a.failed)::bigint[] AS failed
FROM hosts h JOIN host_activity a ON a.host_id = h.id
WHERE h.workspace_id = @workspace_id AND @host_id::bigint IN (0, h.id) AND a.hour >= @since::timestamptz
GROUP BY h.id;

-- name: FeedLag :one
-- The age of the oldest event that is committed and that the feed may not show yet.
SELECT coalesce(extract(epoch FROM sqlc.arg(now)::timestamptz - min((
    SELECT e.recorded_at FROM events e WHERE e.workspace_id = w.id AND e.position >= @horizon::bigint ORDER BY e.position LIMIT 1
))), 0)::float8 FROM workspaces w;
