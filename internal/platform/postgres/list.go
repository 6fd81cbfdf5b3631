package postgres

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
)

// condition is one filter of a list, and the first column of the index that serves it.
type condition struct {
	column, indexStart string
	value              any
}

// ListProposals returns the proposals below an id, newest first. The caller has
// narrowed the reach by the filter's host, profile and tenant. Each filter has an index
// that ends in the id, so a page costs the same wherever it starts.
func (s Store) ListProposals(ctx context.Context, reach govern.Scope, f govern.Filter, below uuid.UUID, limit int) ([]govern.Listing, error) {
	from := uuid.Nil
	if !f.CreatedAfter.IsZero() {
		from = govern.FirstIDAt(f.CreatedAfter.Add(time.Nanosecond))
	}
	if before := govern.FirstIDAt(f.CreatedBefore); !f.CreatedBefore.IsZero() && bytes.Compare(before[:], below[:]) < 0 {
		below = before
	}
	query, args := listQuery(reach, conditions(reach, f), []any{InlineBytes, from, below, limit})
	rows, _ := s.conn.Query(ctx, query, args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l govern.Listing, _ error) {
		r, err := scanProposal(row, &l.Title, &l.Host, &l.Profile)
		if err == nil {
			l.Proposal = r.Proposal
		}
		return l, err
	})
}

func conditions(reach govern.Scope, f govern.Filter) []condition {
	owner := condition{"p.host_id", "p.host_id", reach.HostID}
	if reach.ProfileID != 0 {
		owner = condition{"p.profile_id", "p.profile_id", reach.ProfileID}
	}
	return slices.DeleteFunc([]condition{
		owner,
		{"p.kind", "p.workspace_id", f.Kind},
		{"p.host_tenant", "p.workspace_id", reach.HostTenant},
		{"p.idempotency_key", "p.workspace_id", f.IdempotencyKey},
		{"s.status", "s.workspace_id", string(f.Status)},
		{"s.host_ref", "s.workspace_id", f.HostRef},
	}, func(c condition) bool { return c.value == "" || c.value == int64(0) })
}

// listQuery builds the SQL for a list. With a single filter it forces that filter's index, because the planner tends to
// walk the primary key in the hope of early matches, and reads the whole table if they are all old. To force an index,
// it compares the index's first column with ANY and sorts by that column. With several filters the planner chooses,
// except that a tenant's list always uses the tenant's index, so that other tenants' proposals cannot slow it.
func listQuery(reach govern.Scope, filters []condition, args []any) (string, []any) {
	workspaceID, pinned, order := reach.WorkspaceID, "", ""
	if reach.HostTenant != "" {
		pinned = "p.workspace_id"
	} else if len(filters) == 1 {
		pinned = filters[0].indexStart
	}
	if pinned != "" {
		order = pinned + " DESC, "
	}
	var where strings.Builder
	for _, c := range append(filters, condition{column: "p.workspace_id", value: workspaceID}, condition{column: "s.workspace_id", value: workspaceID}) {
		args = append(args, c.value)
		if c.column == pinned {
			fmt.Fprintf(&where, " AND %s = ANY(ARRAY[$%d::bigint])", c.column, len(args))
		} else {
			fmt.Fprintf(&where, " AND %s = $%d", c.column, len(args))
		}
	}
	return `SELECT ` + proposalColumns + `, p.title,
			(SELECT name FROM hosts WHERE id = p.host_id), (SELECT name FROM profiles WHERE id = p.profile_id)
		FROM proposals p JOIN proposal_states s ON s.proposal_id = p.id
		WHERE p.id >= $2 AND p.id < $3 AND s.proposal_id >= $2 AND s.proposal_id < $3` + where.String() + `
		ORDER BY ` + order + `p.id DESC LIMIT $4`, args
}
