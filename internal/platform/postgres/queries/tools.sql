-- name: StoreToolCalls :exec
INSERT INTO tool_calls (id, workspace_id, profile_id, host_tenant, key_id, tool, version, outcome, duration_ms, status_code, error)
SELECT unnest(@id::uuid[]), unnest(@workspace_id::bigint[]), unnest(@profile_id::bigint[]), unnest(@host_tenant::text[]),
    unnest(@key_id::uuid[]), unnest(@tool::text[]), unnest(@version::text[]), unnest(@outcome::text[]),
    unnest(@duration_ms::integer[]), unnest(@status_code::integer[]), unnest(@error::text[])
ON CONFLICT (id) DO UPDATE SET
    outcome = excluded.outcome, duration_ms = excluded.duration_ms, status_code = excluded.status_code, error = excluded.error;

-- name: ToolCalls :many
SELECT sqlc.embed(c), h.name AS host, p.name AS profile
FROM tool_calls c JOIN profiles p ON p.id = c.profile_id JOIN hosts h ON h.id = p.host_id
WHERE c.workspace_id = @workspace_id AND c.id < @below AND @host_id::bigint IN (0, p.host_id)
    AND (@host_tenant::text = '' OR c.host_tenant = @host_tenant)
ORDER BY c.id DESC LIMIT @max_rows::integer;
