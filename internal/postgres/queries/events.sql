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
SELECT ((epoch << 44) + pg_snapshot_xmin(pg_current_snapshot())::text::bigint)::bigint FROM feed_epoch WHERE only_row;

-- name: LastEventBelow :one
SELECT coalesce(max(position), 0)::bigint FROM events WHERE workspace_id = $1 AND position < @horizon::bigint;

-- name: AlignFeed :exec
WITH here AS (
    SELECT system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8) AS server FROM pg_control_system()
)
UPDATE feed_epoch SET epoch = epoch + 1, server = here.server FROM here WHERE feed_epoch.server <> here.server;
