-- name: EventsInDetail :many
-- Once the details pass max_bytes, those that are not small are null.
SELECT proposal_id, position, recorded_at, sequence, key_id, permit_id, status, outcome, writer, idempotency_key,
    (CASE WHEN octet_length(detail) <= @small_bytes::integer
        OR sum(octet_length(detail)) OVER (ORDER BY sequence) <= @max_bytes::bigint THEN detail END)::bytea AS detail
FROM events WHERE proposal_id = @proposal_id ORDER BY sequence;

-- name: EventDetail :one
SELECT detail FROM events WHERE proposal_id = $1 AND sequence = $2;

-- name: FeedHorizon :one
-- Every transaction below this position has ended, so no event can still appear there.
SELECT (base + pg_snapshot_xmin(pg_current_snapshot())::text::bigint)::bigint FROM feed_origin WHERE only_row;

-- name: FeedEnd :one
-- No cursor that this database gave out lies past frontier.
SELECT (SELECT coalesce(max(e.position), 0) FROM events e
        WHERE e.workspace_id = $1 AND e.position < o.base + pg_snapshot_xmin(pg_current_snapshot())::text::bigint)::bigint AS last_position,
    (o.base + pg_snapshot_xmax(pg_current_snapshot())::text::bigint)::bigint AS frontier
FROM feed_origin o WHERE o.only_row;

-- name: AlignFeed :exec
-- The migration that made feed_origin explains this. The stored events matter only if the clock has gone back.
UPDATE feed_origin SET server_started_at = pg_postmaster_start_time(),
    base = greatest(
        (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
        (SELECT max((SELECT max(e.position) FROM events e WHERE e.workspace_id = w.id)) + 1 FROM workspaces w)
    ) - pg_current_xact_id()::text::bigint
WHERE server_started_at <> pg_postmaster_start_time();
