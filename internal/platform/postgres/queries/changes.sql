-- name: StoreChanges :one
-- One statement, so that a write takes one round trip. It returns the drafts that it refused, of which nothing
-- is stored, and those among them whose host changed after they were admitted. The others' keys are taken.
-- An array cannot hold Go's zero time or zero id as null, so nullif turns them into it.
WITH job_form AS (
    SELECT @job_kind::text AS kind, @queue_prefix::text AS queue_prefix, @max_job_faults::smallint AS max_attempts,
        current_schema() || '.' || @job_channel::text AS channel, @job_notice::text AS notice
), sent_states AS (
    SELECT unnest(@proposal_id::uuid[]) AS proposal_id, unnest(@workspace_id::bigint[]) AS workspace_id,
        unnest(@host_id::bigint[]) AS host_id, unnest(@job_id::bigint[]) AS old_job_id, unnest(@requeue::boolean[]) AS requeue,
        unnest(@give_up_at::timestamptz[]) AS give_up_at, unnest(@next_attempt_at::timestamptz[]) AS next_attempt_at,
        unnest(@last_attempt_at::timestamptz[]) AS last_attempt_at, unnest(@due_at::timestamptz[]) AS due_at,
        unnest(@attempts::integer[]) AS attempts, unnest(@failures::integer[]) AS failures,
        unnest(@redelivered::boolean[]) AS redelivered, unnest(@has_permits::boolean[]) AS has_permits,
        unnest(@has_discrepancies::boolean[]) AS has_discrepancies, unnest(@status::text[]) AS status,
        unnest(@delivery_state::text[]) AS delivery_state, unnest(@host_ref::text[]) AS host_ref,
        unnest(@last_error::text[]) AS last_error, unnest(@open_discrepancies::text[]) AS open_discrepancies,
        unnest(@summary::bytea[]) AS summary
), sent_events AS (
    SELECT unnest(@event_proposal_id::uuid[]) AS proposal_id, unnest(@event_workspace_id::bigint[]) AS workspace_id,
        unnest(@event_host_id::bigint[]) AS host_id, unnest(@event_profile_id::bigint[]) AS profile_id,
        unnest(@event_host_tenant::text[]) AS host_tenant,
        unnest(@event_recorded_at::timestamptz[]) AS recorded_at, unnest(@event_sequence::integer[]) AS sequence,
        unnest(@event_key_id::uuid[]) AS key_id, unnest(@event_permit_id::uuid[]) AS permit_id,
        unnest(@event_status::text[]) AS status, unnest(@event_outcome::text[]) AS outcome,
        unnest(@event_writer::text[]) AS writer, unnest(@event_idempotency_key::text[]) AS idempotency_key,
        unnest(@event_detail::bytea[]) AS detail
), new_attempts AS (
    INSERT INTO attempts (proposal_id, started_at, number, duration_ms, status_code, error, reply)
    SELECT unnest(@attempt_proposal_id::uuid[]), unnest(@attempt_started_at::timestamptz[]),
        unnest(@attempt_number::integer[]), unnest(@attempt_duration_ms::integer[]),
        unnest(@attempt_status_code::integer[]), unnest(@attempt_error::text[]), unnest(@attempt_reply::text[])
), sent_drafts AS (
    -- The bodies are the last parameter, so that no buffer which holds them has to grow again.
    SELECT unnest(@draft_id::uuid[]) AS id, unnest(@draft_workspace_id::bigint[]) AS workspace_id,
        unnest(@draft_host_id::bigint[]) AS host_id, unnest(@draft_host_version::bigint[]) AS host_version,
        unnest(@draft_profile_id::bigint[]) AS profile_id, unnest(@draft_expires_at::timestamptz[]) AS expires_at,
        unnest(@draft_permit_required::boolean[]) AS permit_required, unnest(@draft_expiry_writer::text[]) AS expiry_writer,
        unnest(@draft_kind::text[]) AS kind, unnest(@draft_host_tenant::text[]) AS host_tenant,
        unnest(@draft_idempotency_key::text[]) AS idempotency_key, unnest(@draft_title::text[]) AS title,
        unnest(@draft_trace_parent::text[]) AS trace_parent, unnest(@draft_asked_expiry::text[]) AS asked_expiry,
        unnest(@draft_created_by::uuid[]) AS created_by,
        unnest(@draft_metadata::bytea[]) AS metadata, unnest(@draft_body::bytea[]) AS body
), new_proposals AS (
    INSERT INTO proposals (
        id, workspace_id, host_id, profile_id, expires_at, permit_required, expiry_writer, kind,
        host_tenant, idempotency_key, title, trace_parent, asked_expiry, created_by, metadata, body)
    SELECT d.id, d.workspace_id, d.host_id, d.profile_id, d.expires_at, d.permit_required, d.expiry_writer, d.kind,
        d.host_tenant, d.idempotency_key, d.title, d.trace_parent, d.asked_expiry, d.created_by, d.metadata, d.body
    FROM sent_drafts d
    WHERE d.host_version = (SELECT h.version FROM hosts h WHERE h.id = d.host_id)
    ON CONFLICT (workspace_id, idempotency_key, host_id, host_tenant) DO NOTHING
    RETURNING proposals.id
), refused AS (
    SELECT ARRAY(SELECT unnest(@draft_id::uuid[]) EXCEPT SELECT id FROM new_proposals) AS ids
), changed AS (
    SELECT s.*, CASE WHEN s.requeue THEN nextval('river_job_id_seq') ELSE s.old_job_id END AS job_id
    FROM sent_states s WHERE s.proposal_id <> ALL((SELECT ids FROM refused)::uuid[])
), new_jobs AS (
    -- River's manual allows this, at riverqueue.com/docs/sql.
    INSERT INTO river_job (id, kind, queue, max_attempts, args)
    SELECT c.job_id, f.kind, f.queue_prefix || c.host_id, f.max_attempts, jsonb_build_object('id', c.proposal_id)
    FROM changed c, job_form f WHERE c.requeue
    RETURNING (SELECT pg_notify(n.channel, n.notice) FROM job_form n WHERE n.notice <> '')
), new_states AS (
    INSERT INTO proposal_states (
        proposal_id, workspace_id, host_id, job_id, give_up_at, next_attempt_at, last_attempt_at, due_at,
        attempts, failures, redelivered, has_permits, has_discrepancies,
        status, delivery_state, host_ref, last_error, open_discrepancies, summary)
    SELECT proposal_id, workspace_id, host_id, job_id, give_up_at, nullif(next_attempt_at, '0001-01-01 00:00:00+00'),
        nullif(last_attempt_at, '0001-01-01 00:00:00+00'), nullif(due_at, '0001-01-01 00:00:00+00'),
        attempts, failures, redelivered, has_permits, has_discrepancies,
        status, delivery_state, host_ref, last_error, string_to_array(open_discrepancies, ','), summary
    FROM changed
    ON CONFLICT (proposal_id) DO UPDATE SET
        job_id = excluded.job_id, give_up_at = excluded.give_up_at, next_attempt_at = excluded.next_attempt_at,
        last_attempt_at = excluded.last_attempt_at, due_at = excluded.due_at, attempts = excluded.attempts,
        failures = excluded.failures, redelivered = excluded.redelivered, has_permits = excluded.has_permits,
        has_discrepancies = excluded.has_discrepancies, status = excluded.status, delivery_state = excluded.delivery_state,
        host_ref = excluded.host_ref, last_error = excluded.last_error, open_discrepancies = excluded.open_discrepancies,
        summary = excluded.summary,
        -- An attempt that is recorded late brings a reply, which retention must come back for.
        pruned = proposal_states.pruned AND proposal_states.attempts = excluded.attempts
), new_events AS (
    INSERT INTO events (
        proposal_id, workspace_id, host_id, profile_id, host_tenant, position, recorded_at, sequence,
        key_id, permit_id, status, outcome, writer, idempotency_key, detail)
    SELECT e.proposal_id, e.workspace_id, e.host_id, e.profile_id, e.host_tenant,
        (SELECT base + pg_current_xact_id()::text::bigint FROM feed_origin WHERE only_row), e.recorded_at, e.sequence,
        nullif(e.key_id, '00000000-0000-0000-0000-000000000000'), nullif(e.permit_id, '00000000-0000-0000-0000-000000000000'),
        e.status, e.outcome, e.writer, e.idempotency_key, e.detail
    FROM sent_events e WHERE e.proposal_id <> ALL((SELECT ids FROM refused)::uuid[])
)
SELECT ids::uuid[] AS refused, (CASE WHEN ids <> '{}' THEN ARRAY(
    SELECT d.id FROM (
        SELECT unnest(@draft_id::uuid[]) AS id, unnest(@draft_host_id::bigint[]) AS host_id, unnest(@draft_host_version::bigint[]) AS host_version
    ) d WHERE d.host_version <> (SELECT h.version FROM hosts h WHERE h.id = d.host_id)) END)::uuid[] AS outdated
FROM refused;
