-- +goose Up

-- Keys ------------------------------------------------------------------------

-- A key is an identity. It has one secret with no end of its own, and after a rotation older ones that end.
CREATE TABLE key_secrets (
    hash    bytea PRIMARY KEY,
    key_id  uuid NOT NULL REFERENCES api_keys,
    ends_at timestamptz
);
CREATE INDEX ON key_secrets (key_id);
INSERT INTO key_secrets (hash, key_id) SELECT hash, id FROM api_keys;

ALTER TABLE api_keys DROP COLUMN hash;
ALTER TABLE api_keys ADD COLUMN host_tenant text NOT NULL DEFAULT ''; -- '' for all
ALTER TABLE api_keys ADD COLUMN email text NOT NULL DEFAULT '';
ALTER TABLE api_keys ADD COLUMN expires_at timestamptz; -- the end that it was made with; ends_at may come sooner
ALTER TABLE api_keys DROP CONSTRAINT api_keys_role_check;
ALTER TABLE api_keys ADD CONSTRAINT api_keys_role_check CHECK (role IN ('agent', 'host', 'viewer', 'admin'));

CREATE VIEW named_keys AS
SELECT k.*, w.slug AS workspace, coalesce(h.name, '') AS host, coalesce(p.name, '') AS profile,
    EXISTS (SELECT 1 FROM key_secrets s JOIN credentials c ON c.hash = s.hash WHERE s.key_id = k.id) AS of_sink
FROM api_keys k JOIN workspaces w ON w.id = k.workspace_id
    LEFT JOIN hosts h ON h.id = k.host_id LEFT JOIN profiles p ON p.id = k.profile_id;

-- A browser that is signed in. It lasts no longer than the secret that it was opened with.
CREATE TABLE sessions (
    hash        bytea PRIMARY KEY,
    secret_hash bytea NOT NULL REFERENCES key_secrets,
    ends_at     timestamptz NOT NULL
);
CREATE INDEX ON sessions (secret_hash, ends_at);

-- Filling this in would rewrite every proposal. Where it is null, the proposal's first event names the key.
ALTER TABLE proposals ADD COLUMN created_by uuid;

-- Tenants ---------------------------------------------------------------------
-- Whatever a tenant's key can list has an index by tenant, so that other tenants' rows cost it nothing.

CREATE FUNCTION tenant_of(proposal uuid) RETURNS text LANGUAGE sql STABLE
    AS 'SELECT coalesce((SELECT host_tenant FROM proposals WHERE id = proposal), '''')';

-- Changing a column's type fills it in one pass and builds each index anew, which is several times quicker than an UPDATE.
ALTER TABLE events ADD COLUMN host_tenant text;
ALTER TABLE events ALTER COLUMN host_tenant TYPE text COLLATE "C" USING tenant_of(proposal_id), ALTER COLUMN host_tenant SET NOT NULL;
CREATE INDEX events_tenant_feed ON events (workspace_id, host_tenant, position, proposal_id, sequence) WHERE host_tenant <> '';

ALTER TABLE discrepancies ADD COLUMN host_tenant text;
ALTER TABLE discrepancies ALTER COLUMN host_tenant TYPE text COLLATE "C" USING tenant_of(proposal_id), ALTER COLUMN host_tenant SET NOT NULL;
CREATE INDEX discrepancies_open_by_tenant ON discrepancies (workspace_id, host_tenant, id) WHERE closed_at IS NULL AND host_tenant <> '';

DROP FUNCTION tenant_of;

ALTER TABLE tool_calls ADD COLUMN host_tenant text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX tool_calls_by_tenant ON tool_calls (workspace_id, host_tenant, id) WHERE host_tenant <> '';

-- The rewritten tables have no statistics for the new column. An empty one is left uncounted, so that it is not planned for as empty.
-- +goose StatementBegin
DO $$ BEGIN
    IF EXISTS (SELECT FROM events) THEN
        ANALYZE events, discrepancies;
    END IF;
END $$;
-- +goose StatementEnd
