-- name: TroubledHosts :many
SELECT host_id, (down_since IS NOT NULL)::boolean AS down, wake_at FROM host_health
WHERE down_since IS NOT NULL OR wake_at IS NOT NULL;

-- name: MarkHostDown :exec
UPDATE host_health SET down_since = coalesce(down_since, now()), probe_at = greatest(probe_at, @probe_at::timestamptz)
WHERE host_id = @host_id;

-- name: MarkSilentHostDown :exec
UPDATE host_health h SET down_since = @since::timestamptz, probe_at = now()
WHERE h.host_id = @host_id AND h.down_since IS NULL AND coalesce(h.last_success_at < @since::timestamptz, true)
    AND EXISTS (SELECT 1 FROM proposal_states s WHERE s.host_id = h.host_id AND s.next_attempt_at IS NOT NULL);

-- name: MarkHostUp :exec
UPDATE host_health h SET down_since = NULL, probe_at = NULL, failed_probes = 0,
    wake_at = (SELECT @now::timestamptz FROM proposal_states s WHERE s.host_id = h.host_id AND s.next_attempt_at IS NOT NULL LIMIT 1)
WHERE h.host_id = @host_id;

-- name: ClaimProbes :many
UPDATE host_health SET probe_at = @next_at::timestamptz
WHERE host_id IN (
    SELECT h.host_id FROM host_health h WHERE h.down_since IS NOT NULL AND h.probe_at <= @now::timestamptz FOR UPDATE SKIP LOCKED)
RETURNING host_id;

-- name: RecordFailedProbe :exec
UPDATE host_health SET failed_probes = failed_probes + 1, probe_at = greatest(probe_at, @probe_at::timestamptz)
WHERE host_id = @host_id AND down_since IS NOT NULL;

-- name: EndWake :exec
UPDATE host_health SET wake_at = NULL WHERE host_id = @host_id AND wake_at = @wake_at::timestamptz;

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
