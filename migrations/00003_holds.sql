-- +goose Up

-- A delivery is held while held_job_id is its job_id: that job has ended, and the delivery waits for another.
-- So whatever gives it a new job, or ends it, also ends the hold. A delivery that succeeds at once is in neither index.
ALTER TABLE proposal_states
    ADD held_job_id bigint,
    ADD held_route  bigint, -- a hash of the profile, kind and tenant
    ADD not_before  timestamptz; -- the last Retry-After
CREATE INDEX proposal_states_held ON proposal_states (host_id, held_route, held_job_id)
    WHERE held_job_id = job_id AND next_attempt_at IS NOT NULL;
CREATE INDEX proposal_states_retrying ON proposal_states (host_id, proposal_id)
    WHERE delivery_state = 'retrying' AND held_job_id IS DISTINCT FROM job_id;

ALTER TABLE host_health
    ADD outage         bytea, -- an outage.Host as JSON; null while the host is well
    ADD outage_version bigint NOT NULL DEFAULT 0,
    ADD busy           boolean NOT NULL DEFAULT false, -- it is to be reviewed every second
    ADD reviewed_at    timestamptz NOT NULL DEFAULT '-infinity',
    ADD probes         uuid[] NOT NULL DEFAULT '{}'; -- proposals that may be sent although they are held

-- A host that was down is held as a whole. One whose backlog was about to be made due still has that coming,
-- and one whose last attempt failed has it coming with its first success.
UPDATE host_health SET outage_version = 1, busy = true, outage = convert_to(CASE
    WHEN down_since IS NOT NULL THEN json_build_object('streaks', json_build_array(json_build_object(
        'state', 'waiting', 'since', down_since, 'last_failure', now(), 'last_error', last_error,
        'failed_probes', failed_probes, 'not_before', probe_at)))
    WHEN wake_at IS NOT NULL THEN json_build_object('recoveries', json_build_array(json_build_object('at', wake_at, 'new_settings', true)))
    ELSE json_build_object('streaks', json_build_array(json_build_object(
        'state', 'suspect', 'since', coalesce(last_success_at, 'epoch'), 'last_failure', last_failure_at, 'last_error', last_error,
        'rejected', json_build_array(json_build_object()))))
    END::text, 'UTF8')
WHERE down_since IS NOT NULL OR wake_at IS NOT NULL OR last_failure_at > coalesce(last_success_at, '-infinity');

ALTER TABLE host_health DROP probe_at, DROP wake_at;
