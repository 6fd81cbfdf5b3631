-- name: OutageVersions :many
SELECT host_id, outage_version FROM host_health WHERE outage IS NOT NULL;

-- name: Outages :many
SELECT host_id, outage FROM host_health WHERE host_id = ANY(@host_ids::bigint[]);

-- name: LockOutage :one
SELECT outage FROM host_health WHERE host_id = @host_id FOR NO KEY UPDATE;

-- name: StoreOutage :exec
UPDATE host_health SET outage = @outage, outage_version = outage_version + 1, busy = @busy,
    down_since = @down_since, failed_probes = @failed_probes,
    reviewed_at = CASE WHEN @review_now::boolean THEN '-infinity' ELSE reviewed_at END
WHERE host_id = @host_id;

-- name: HasBacklog :one
SELECT EXISTS (SELECT 1 FROM proposal_states WHERE host_id = @host_id AND next_attempt_at IS NOT NULL);

-- name: ClaimReviews :many
-- Held deliveries are reason enough for a review, so that none is stranded if the worker that held it dies.
UPDATE host_health SET reviewed_at = now()
WHERE host_id IN (
    SELECT h.host_id FROM host_health h
    WHERE h.reviewed_at <= now() - make_interval(secs => @busy_seconds::float8) AND (h.busy
        OR h.outage IS NOT NULL AND h.reviewed_at <= now() - make_interval(secs => @quiet_seconds::float8)
        OR (SELECT true FROM proposal_states s WHERE s.host_id = h.host_id AND s.held_job_id = s.job_id AND s.next_attempt_at IS NOT NULL
            ORDER BY s.held_route LIMIT 1))
    FOR NO KEY UPDATE SKIP LOCKED)
RETURNING host_id;

-- name: SetProbes :exec
UPDATE host_health SET probes = @probes::uuid[] WHERE host_id = @host_id;

-- name: Probes :many
SELECT unnest(probes)::uuid FROM host_health WHERE host_id = ANY(@host_ids::bigint[]);

-- name: AddActivity :exec
WITH tally AS (
    SELECT unnest(@host_id::bigint[]) AS host_id, unnest(@delivered::bigint[]) AS delivered, unnest(@failed::bigint[]) AS failed,
        nullif(unnest(@last_success_at::timestamptz[]), '0001-01-01 00:00:00+00') AS last_success_at,
        nullif(unnest(@last_failure_at::timestamptz[]), '0001-01-01 00:00:00+00') AS last_failure_at,
        unnest(@last_error::text[]) AS last_error
), hourly AS (
    INSERT INTO host_activity (host_id, hour, delivered, failed)
    SELECT host_id, date_trunc('hour', now(), 'UTC'), delivered, failed FROM tally
    ON CONFLICT (host_id, hour) DO UPDATE
    SET delivered = host_activity.delivered + excluded.delivered, failed = host_activity.failed + excluded.failed
)
INSERT INTO host_health AS h (host_id, last_success_at, last_failure_at, last_error)
SELECT host_id, last_success_at, last_failure_at, last_error FROM tally
ON CONFLICT (host_id) DO UPDATE SET
    last_success_at = greatest(h.last_success_at, excluded.last_success_at),
    last_failure_at = greatest(h.last_failure_at, excluded.last_failure_at),
    last_error = coalesce(nullif(excluded.last_error, ''), h.last_error);
