package postgres

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
)

// ListProposals returns the proposals below an id, newest first. The caller has
// narrowed the reach by the filter's host and profile. Each other filter has an
// index that ends in the id, so a page costs the same wherever it starts.
func (s Store) ListProposals(ctx context.Context, reach govern.Scope, f govern.Filter, below uuid.UUID, limit int) ([]govern.Listing, error) {
	from := uuid.Nil
	if !f.CreatedAfter.IsZero() {
		from = govern.FirstIDAt(f.CreatedAfter.Add(time.Nanosecond))
	}
	if before := govern.FirstIDAt(f.CreatedBefore); !f.CreatedBefore.IsZero() && bytes.Compare(before[:], below[:]) < 0 {
		below = before
	}
	var query strings.Builder
	query.WriteString(`SELECT ` + proposalColumns + `, p.title,
			(SELECT name FROM hosts WHERE id = p.host_id), (SELECT name FROM profiles WHERE id = p.profile_id)
		FROM proposals p JOIN proposal_states s ON s.proposal_id = p.id
		WHERE p.workspace_id = $2 AND s.workspace_id = $2
			AND p.id >= $3 AND p.id < $4 AND s.proposal_id >= $3 AND s.proposal_id < $4`)
	args := []any{InlineBytes, reach.WorkspaceID, from, below, limit}
	for _, condition := range []struct {
		column string
		value  any
	}{
		{"p.host_id", reach.HostID},
		{"s.host_id", reach.HostID},
		{"p.profile_id", reach.ProfileID},
		{"p.kind", f.Kind},
		{"p.host_tenant", f.HostTenant},
		{"p.idempotency_key", f.IdempotencyKey},
		{"s.status", string(f.Status)},
		{"s.host_ref", f.HostRef},
	} {
		if condition.value != "" && condition.value != int64(0) {
			args = append(args, condition.value)
			fmt.Fprintf(&query, " AND %s = $%d", condition.column, len(args))
		}
	}
	rows, _ := s.conn.Query(ctx, query.String()+" ORDER BY p.id DESC LIMIT $5", args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l govern.Listing, _ error) {
		r, err := scanProposal(row, &l.Title, &l.Host, &l.Profile)
		if err == nil {
			l.Proposal = r.Proposal
		}
		return l, err
	})
}
