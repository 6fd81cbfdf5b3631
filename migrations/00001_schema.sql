-- +goose Up

-- Configuration ---------------------------------------------------------------

CREATE TABLE workspaces (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    slug       text NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO workspaces (slug) VALUES ('default');

CREATE TABLE hosts (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id      bigint NOT NULL REFERENCES workspaces,
    name              text NOT NULL,
    -- Rises with any change to the host, its profiles, bindings or secrets. Caches check it.
    version           bigint NOT NULL DEFAULT 1,
    require_permits   boolean NOT NULL DEFAULT false,
    permit_exceptions text[] NOT NULL DEFAULT '{}',
    UNIQUE (workspace_id, name)
);

CREATE TABLE profiles (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    host_id      bigint NOT NULL REFERENCES hosts,
    name         text NOT NULL,
    -- JSON is stored as bytes throughout: jsonb reorders keys, rewrites numbers and refuses \u0000.
    policy       bytea NOT NULL,
    document     bytea NOT NULL,
    updated_at   timestamptz NOT NULL DEFAULT now(),
    UNIQUE (workspace_id, name)
);
CREATE INDEX ON profiles (host_id);

-- Secrets that Govern must be able to use, so encrypted rather than hashed.
CREATE TABLE credentials (
    id                uuid PRIMARY KEY,
    host_id           bigint NOT NULL REFERENCES hosts,
    purpose           text NOT NULL CHECK (purpose IN ('bearer', 'signing')),
    hash              bytea NOT NULL UNIQUE,
    encryption_key_id text NOT NULL,
    ciphertext        bytea NOT NULL,
    ends_at           timestamptz
);
CREATE INDEX ON credentials (host_id);

CREATE TABLE bindings (
    profile_id    bigint NOT NULL REFERENCES profiles,
    name          text NOT NULL,
    url           text NOT NULL,
    version       text NOT NULL,
    credential_id uuid NOT NULL REFERENCES credentials,
    PRIMARY KEY (profile_id, name)
);

CREATE TABLE api_keys (
    id           uuid PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    hash         bytea NOT NULL UNIQUE,
    name         text NOT NULL,
    role         text NOT NULL CHECK (role IN ('agent', 'host', 'admin')),
    host_id      bigint REFERENCES hosts,
    profile_id   bigint REFERENCES profiles,
    writers      text[] NOT NULL,
    tools        text[] NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    ends_at      timestamptz,
    CHECK (role <> 'host' OR host_id IS NOT NULL)
);
CREATE INDEX ON api_keys (workspace_id, id);

CREATE TABLE grants (
    id           uuid PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    host_id      bigint NOT NULL REFERENCES hosts,
    profile_id   bigint REFERENCES profiles,
    host_tenant  text,
    kinds        text[] NOT NULL,
    max_permits  bigint,
    used         bigint NOT NULL DEFAULT 0 CHECK (used >= 0 AND used <= max_permits),
    expires_at   timestamptz,
    revoked_at   timestamptz,
    created_at   timestamptz NOT NULL
);
CREATE INDEX ON grants (workspace_id, id);
CREATE INDEX ON grants (host_id, coalesce(host_tenant, '')) WHERE revoked_at IS NULL;

-- Proposals -------------------------------------------------------------------
-- The four tables that every proposal writes have no foreign keys: each would
-- cost a query and a shared lock for every row. One function writes them, and
-- nothing that they refer to is ever deleted.

-- What is fixed at creation, written once.
CREATE TABLE proposals (
    id              uuid PRIMARY KEY, -- UUIDv7: its first bits are the creation time
    workspace_id    bigint NOT NULL,
    host_id         bigint NOT NULL,
    profile_id      bigint NOT NULL,
    expires_at      timestamptz NOT NULL,
    permit_required boolean NOT NULL,
    expiry_writer   text NOT NULL,
    kind            text NOT NULL,
    host_tenant     text COLLATE "C" NOT NULL, -- '' for none
    idempotency_key text COLLATE "C" NOT NULL,
    title           text NOT NULL,
    trace_parent    text NOT NULL,
    asked_expiry    text NOT NULL,
    fingerprint     bytea, -- stands in for the content once retention has removed it
    metadata        bytea NOT NULL,
    body            bytea NOT NULL
);
-- The key comes before the host, so that this index also serves the list's filter.
CREATE UNIQUE INDEX proposals_by_key ON proposals (workspace_id, idempotency_key, host_id, host_tenant);
CREATE INDEX proposals_by_workspace ON proposals (workspace_id, id);
CREATE INDEX proposals_by_host ON proposals (host_id, id);
CREATE INDEX proposals_by_profile ON proposals (profile_id, id);
CREATE INDEX proposals_by_kind ON proposals (workspace_id, kind, id);
CREATE INDEX proposals_by_tenant ON proposals (workspace_id, host_tenant, id) WHERE host_tenant <> '';

-- +goose StatementBegin
DO $$ BEGIN
    ALTER TABLE proposals ALTER body SET COMPRESSION lz4, ALTER metadata SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server was built without lz4, so large proposals use the slower pglz';
END $$;
-- +goose StatementEnd

-- What changes. Locking this row locks the proposal and all its history.
CREATE TABLE proposal_states (
    proposal_id        uuid PRIMARY KEY,
    workspace_id       bigint NOT NULL,
    host_id            bigint NOT NULL,
    job_id             bigint NOT NULL,
    give_up_at         timestamptz NOT NULL,
    next_attempt_at    timestamptz, -- null once no attempt is to come
    last_attempt_at    timestamptz,
    due_at             timestamptz,
    attempts           integer NOT NULL,
    failures           integer NOT NULL,
    redelivered        boolean NOT NULL,
    has_permits        boolean NOT NULL,
    has_discrepancies  boolean NOT NULL,
    pruned             boolean NOT NULL DEFAULT false,
    status             text COLLATE "C" NOT NULL,
    delivery_state     text NOT NULL,
    host_ref           text COLLATE "C" NOT NULL,
    last_error         text NOT NULL,
    open_discrepancies text[] NOT NULL,
    summary            bytea NOT NULL -- the decision and the execution
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000, vacuum_index_cleanup = on);
CREATE INDEX proposal_states_by_status ON proposal_states (workspace_id, status, proposal_id);
CREATE INDEX proposal_states_by_host_ref ON proposal_states (workspace_id, host_ref, proposal_id) WHERE host_ref <> '';
-- Deadlines, sweeps and gauges read only these three, which hold no row that is done with.
CREATE INDEX proposal_states_due ON proposal_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX proposal_states_backlog ON proposal_states (host_id, proposal_id) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX proposal_states_prunable ON proposal_states (proposal_id)
    WHERE status IN ('expired', 'rejected', 'executed') AND due_at IS NULL AND open_discrepancies = '{}' AND NOT pruned;

-- Facts and receipts.
CREATE TABLE events (
    proposal_id     uuid NOT NULL,
    workspace_id    bigint NOT NULL,
    host_id         bigint NOT NULL,
    profile_id      bigint NOT NULL,
    position        bigint NOT NULL, -- see feed_epoch
    recorded_at     timestamptz NOT NULL,
    sequence        integer NOT NULL,
    key_id          uuid,
    permit_id       uuid,
    status          text NOT NULL, -- '' for a receipt
    outcome         text NOT NULL, -- '' for a fact
    writer          text NOT NULL,
    idempotency_key text NOT NULL,
    detail          bytea NOT NULL,
    PRIMARY KEY (proposal_id, sequence)
);
CREATE INDEX events_workspace_feed ON events (workspace_id, position, proposal_id, sequence);
CREATE INDEX events_host_feed ON events (host_id, position, proposal_id, sequence);

-- An event's position is (epoch << 44) + the id of the transaction that wrote it.
-- Those ids start again on another server and can rewind at a failover, so the
-- epoch rises whenever the database finds itself on a new server or timeline.
CREATE TABLE feed_epoch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch    bigint NOT NULL,
    server   text NOT NULL
);
INSERT INTO feed_epoch (epoch, server) VALUES (0, '');

CREATE TABLE attempts (
    proposal_id uuid NOT NULL,
    started_at  timestamptz NOT NULL,
    number      integer NOT NULL,
    duration_ms integer NOT NULL,
    status_code integer NOT NULL, -- 0 if there was no answer
    error       text NOT NULL,
    reply       text NOT NULL,
    PRIMARY KEY (proposal_id, number)
);

CREATE TABLE permits (
    id              uuid PRIMARY KEY,
    proposal_id     uuid NOT NULL REFERENCES proposals,
    grant_id        uuid NOT NULL REFERENCES grants,
    state           text NOT NULL,
    credential_hash bytea NOT NULL,
    issued_at       timestamptz NOT NULL,
    expires_at      timestamptz NOT NULL,
    redeemed_at     timestamptz
);
CREATE INDEX ON permits (proposal_id);

CREATE TABLE discrepancies (
    id           uuid PRIMARY KEY,
    proposal_id  uuid NOT NULL REFERENCES proposals,
    workspace_id bigint NOT NULL,
    host_id      bigint NOT NULL,
    profile_id   bigint NOT NULL,
    kind         text NOT NULL,
    permit_id    uuid,
    opened_at    timestamptz NOT NULL,
    closed_at    timestamptz,
    resolved_by  text NOT NULL,
    note         text NOT NULL,
    UNIQUE NULLS NOT DISTINCT (proposal_id, kind, permit_id)
);
CREATE INDEX discrepancies_open ON discrepancies (workspace_id, id) WHERE closed_at IS NULL;

-- Operations ------------------------------------------------------------------

CREATE TABLE tool_calls (
    id           uuid PRIMARY KEY,
    workspace_id bigint NOT NULL,
    profile_id   bigint NOT NULL,
    key_id       uuid NOT NULL,
    tool         text NOT NULL,
    version      text NOT NULL,
    outcome      text NOT NULL,
    duration_ms  integer NOT NULL,
    status_code  integer NOT NULL,
    error        text NOT NULL
);
CREATE INDEX ON tool_calls (workspace_id, id);

CREATE TABLE host_health (
    host_id         bigint PRIMARY KEY REFERENCES hosts,
    down_since      timestamptz,
    probe_at        timestamptz, -- while it is down, no request before this
    failed_probes   bigint NOT NULL DEFAULT 0,
    wake_at         timestamptz, -- retries scheduled before this are to be made due
    last_success_at timestamptz,
    last_failure_at timestamptz,
    last_error      text NOT NULL DEFAULT ''
);

-- Attempts by the hour, for charts. Workers add to it once a second.
CREATE TABLE host_activity (
    host_id   bigint NOT NULL REFERENCES hosts,
    hour      timestamptz NOT NULL,
    delivered bigint NOT NULL,
    failed    bigint NOT NULL,
    PRIMARY KEY (host_id, hour)
);

CREATE TABLE audit_log (
    id           uuid PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    actor        text NOT NULL,
    action       text NOT NULL,
    subject      text NOT NULL,
    detail       text NOT NULL
);
CREATE INDEX ON audit_log (workspace_id, id);

-- These serve only River's job listing, which Govern does not use, and were half of what a job costs.
DROP INDEX river_job_args_index, river_job_metadata_index, river_job_kind;

-- River's table is a queue: it should be vacuumed by how much has passed through it, not by its size.
ALTER TABLE river_job SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_index_cleanup = on);
