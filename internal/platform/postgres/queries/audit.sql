-- name: InsertAuditEntries :exec
INSERT INTO audit_log (id, workspace_id, actor, action, subject, detail)
SELECT unnest(@id::uuid[]), unnest(@workspace_id::bigint[]), unnest(@actor::text[]),
    unnest(@action::text[]), unnest(@subject::text[]), unnest(@detail::text[]);

-- name: AuditLog :many
SELECT * FROM audit_log WHERE workspace_id = @workspace_id AND id < @below ORDER BY id DESC LIMIT @max_rows::integer;
