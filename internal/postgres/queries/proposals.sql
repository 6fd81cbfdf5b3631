-- An array cannot hold Go's zero time or zero id as null, so these queries turn them into it.

-- name: InsertProposals :many
-- A row is left out if its key is taken, or if its host changed after it was admitted.
INSERT INTO proposals (
    id, workspace_id, host_id, profile_id, expires_at, permit_required, expiry_writer, kind,
    host_tenant, idempotency_key, title, trace_parent, asked_expiry, metadata, body)
SELECT d.id, d.workspace_id, d.host_id, d.profile_id, d.expires_at, d.permit_required, d.expiry_writer, d.kind,
    d.host_tenant, d.idempotency_key, d.title, d.trace_parent, d.asked_expiry, d.metadata, d.body
FROM (
    SELECT unnest(@id::uuid[]) AS id, unnest(@workspace_id::bigint[]) AS workspace_id,
        unnest(@host_id::bigint[]) AS host_id, unnest(@profile_id::bigint[]) AS profile_id,
        unnest(@expires_at::timestamptz[]) AS expires_at, unnest(@permit_required::boolean[]) AS permit_required,
        unnest(@expiry_writer::text[]) AS expiry_writer, unnest(@kind::text[]) AS kind,
        unnest(@host_tenant::text[]) AS host_tenant, unnest(@idempotency_key::text[]) AS idempotency_key,
        unnest(@title::text[]) AS title, unnest(@trace_parent::text[]) AS trace_parent,
        unnest(@asked_expiry::text[]) AS asked_expiry, unnest(@metadata::bytea[]) AS metadata,
        unnest(@body::bytea[]) AS body, unnest(@host_version::bigint[]) AS host_version
) d
WHERE d.host_version = (SELECT h.version FROM hosts h WHERE h.id = d.host_id)
ON CONFLICT (workspace_id, idempotency_key, host_id, host_tenant) DO NOTHING
RETURNING proposals.id;

-- name: StoreChanges :exec
WITH new_events AS (
    INSERT INTO events (
        proposal_id, workspace_id, host_id, profile_id, position, recorded_at, sequence,
        key_id, permit_id, status, outcome, writer, idempotency_key, detail)
    SELECT unnest(@event_proposal_id::uuid[]), unnest(@event_workspace_id::bigint[]),
        unnest(@event_host_id::bigint[]), unnest(@event_profile_id::bigint[]),
        (SELECT (epoch << 44) + pg_current_xact_id()::text::bigint FROM feed_epoch WHERE only_row),
        unnest(@event_recorded_at::timestamptz[]), unnest(@event_sequence::integer[]),
        nullif(unnest(@event_key_id::uuid[]), '00000000-0000-0000-0000-000000000000'),
        nullif(unnest(@event_permit_id::uuid[]), '00000000-0000-0000-0000-000000000000'),
        unnest(@event_status::text[]), unnest(@event_outcome::text[]), unnest(@event_writer::text[]),
        unnest(@event_idempotency_key::text[]), unnest(@event_detail::bytea[])
), new_attempts AS (
    INSERT INTO attempts (proposal_id, started_at, number, duration_ms, status_code, error, reply)
    SELECT unnest(@attempt_proposal_id::uuid[]), unnest(@attempt_started_at::timestamptz[]),
        unnest(@attempt_number::integer[]), unnest(@attempt_duration_ms::integer[]),
        unnest(@attempt_status_code::integer[]), unnest(@attempt_error::text[]), unnest(@attempt_reply::text[])
)
INSERT INTO proposal_states (
    proposal_id, workspace_id, host_id, job_id, give_up_at, next_attempt_at, last_attempt_at, due_at,
    attempts, failures, redelivered, has_permits, has_discrepancies,
    status, delivery_state, host_ref, last_error, open_discrepancies, summary)
SELECT unnest(@proposal_id::uuid[]), unnest(@workspace_id::bigint[]), unnest(@host_id::bigint[]),
    unnest(@job_id::bigint[]), unnest(@give_up_at::timestamptz[]),
    nullif(unnest(@next_attempt_at::timestamptz[]), '0001-01-01 00:00:00+00'),
    nullif(unnest(@last_attempt_at::timestamptz[]), '0001-01-01 00:00:00+00'),
    nullif(unnest(@due_at::timestamptz[]), '0001-01-01 00:00:00+00'),
    unnest(@attempts::integer[]), unnest(@failures::integer[]), unnest(@redelivered::boolean[]),
    unnest(@has_permits::boolean[]), unnest(@has_discrepancies::boolean[]),
    unnest(@status::text[]), unnest(@delivery_state::text[]), unnest(@host_ref::text[]), unnest(@last_error::text[]),
    string_to_array(unnest(@open_discrepancies::text[]), ','), unnest(@summary::bytea[])
ON CONFLICT (proposal_id) DO UPDATE SET
    job_id = excluded.job_id, give_up_at = excluded.give_up_at, next_attempt_at = excluded.next_attempt_at,
    last_attempt_at = excluded.last_attempt_at, due_at = excluded.due_at, attempts = excluded.attempts,
    failures = excluded.failures, redelivered = excluded.redelivered, has_permits = excluded.has_permits,
    has_discrepancies = excluded.has_discrepancies, status = excluded.status, delivery_state = excluded.delivery_state,
    host_ref = excluded.host_ref, last_error = excluded.last_error, open_discrepancies = excluded.open_discrepancies,
    summary = excluded.summary,
    -- An attempt that is recorded late brings a reply, which retention must come back for.
    pruned = proposal_states.pruned AND proposal_states.attempts = excluded.attempts;

-- name: ProposalByKey :one
SELECT id, asked_expiry, fingerprint, body, metadata FROM proposals
WHERE workspace_id = $1 AND idempotency_key = $2 AND host_id = $3 AND host_tenant = $4;

-- name: Content :one
SELECT body, metadata FROM proposals WHERE id = $1;

-- name: Attempts :many
SELECT * FROM attempts WHERE proposal_id = $1 ORDER BY number;

-- name: DueProposals :many
-- A lapsed permit goes back to its grant, so a proposal is left for later if that grant is locked.
SELECT s.proposal_id FROM proposal_states s
WHERE s.due_at <= @now::timestamptz AND (NOT s.has_permits OR NOT EXISTS (
    SELECT 1 FROM permits p WHERE p.proposal_id = s.proposal_id AND p.state = 'issued'
        AND (SELECT g.id FROM grants g WHERE g.id = p.grant_id FOR NO KEY UPDATE SKIP LOCKED) IS NULL OFFSET 0))
ORDER BY s.due_at LIMIT @max_rows::integer FOR UPDATE OF s SKIP LOCKED;
