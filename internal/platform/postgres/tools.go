package postgres

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// StoreToolCalls writes calls that have begun or ended. No call may come twice.
func (s Store) StoreToolCalls(ctx context.Context, calls []govern.ToolCall) error {
	var p db.StoreToolCallsParams
	for _, c := range calls {
		p.ID = append(p.ID, c.ID)
		p.WorkspaceID = append(p.WorkspaceID, c.Scope.WorkspaceID)
		p.ProfileID = append(p.ProfileID, c.Scope.ProfileID)
		p.HostTenant = append(p.HostTenant, c.HostTenant)
		p.KeyID = append(p.KeyID, c.KeyID)
		p.Tool = append(p.Tool, c.Tool)
		p.Version = append(p.Version, c.Version)
		p.Outcome = append(p.Outcome, string(c.Outcome))
		p.DurationMS = append(p.DurationMS, int4(c.DurationMS))
		p.StatusCode = append(p.StatusCode, int4(c.StatusCode))
		p.Error = append(p.Error, c.Error)
	}
	return s.q.StoreToolCalls(ctx, p)
}

// ToolCalls returns the calls within a reach below an id, newest first.
func (s Store) ToolCalls(ctx context.Context, reach govern.Scope, below uuid.UUID, limit int) ([]govern.ToolCall, error) {
	rows, err := s.q.ToolCalls(ctx, db.ToolCallsParams{
		WorkspaceID: reach.WorkspaceID, HostID: reach.HostID, HostTenant: reach.HostTenant, Below: below, MaxRows: int4(limit),
	})
	return convert(rows, func(row db.ToolCallsRow) govern.ToolCall {
		c := row.ToolCall
		return govern.ToolCall{
			ID: c.ID, Host: row.Host, Profile: row.Profile, HostTenant: c.HostTenant, Tool: c.Tool, Version: c.Version, KeyID: c.KeyID,
			StartedAt: govern.IDTime(c.ID), DurationMS: int(c.DurationMS),
			Outcome: govern.ToolOutcome(c.Outcome), StatusCode: int(c.StatusCode), Error: c.Error,
		}
	}), err
}
