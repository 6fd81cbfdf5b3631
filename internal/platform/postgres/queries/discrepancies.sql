-- name: DiscrepanciesOf :many
SELECT * FROM discrepancies WHERE proposal_id = ANY(@ids::uuid[]) ORDER BY proposal_id, id;

-- name: StoreDiscrepancies :exec
INSERT INTO discrepancies (id, proposal_id, workspace_id, host_id, profile_id, host_tenant, kind, permit_id, opened_at, closed_at, resolved_by, note)
SELECT unnest(@id::uuid[]), unnest(@proposal_id::uuid[]), unnest(@workspace_id::bigint[]),
    unnest(@host_id::bigint[]), unnest(@profile_id::bigint[]), unnest(@host_tenant::text[]), unnest(@kind::text[]),
    nullif(unnest(@permit_id::uuid[]), '00000000-0000-0000-0000-000000000000'), unnest(@opened_at::timestamptz[]),
    nullif(unnest(@closed_at::timestamptz[]), '0001-01-01 00:00:00+00'), unnest(@resolved_by::text[]), unnest(@note::text[])
ON CONFLICT (id) DO UPDATE SET closed_at = excluded.closed_at, resolved_by = excluded.resolved_by, note = excluded.note;

-- name: OpenDiscrepancies :many
SELECT * FROM discrepancies
WHERE closed_at IS NULL AND workspace_id = @workspace_id AND id < @below
    AND @host_id::bigint IN (0, host_id) AND @profile_id::bigint IN (0, profile_id)
    AND (@host_tenant::text = '' OR host_tenant = @host_tenant)
ORDER BY id DESC LIMIT @max_rows::integer;

-- name: Discrepancy :one
SELECT * FROM discrepancies WHERE id = $1 AND workspace_id = $2;
