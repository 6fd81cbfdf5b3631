package postgres

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Held is a delivery that has been set aside.
type Held struct {
	outage.Candidate
	RouteKey int64 // the same for all that are held with its profile, kind and tenant
}

// These queries are not sqlc's, which cannot follow the recursion. $1 is the host, $2 the sink's binding and $3 the limit.
const (
	isHeld      = `held_job_id = job_id AND next_attempt_at IS NOT NULL`
	describeAll = `
		SELECT s.proposal_id, s.job_id, s.held_route, p.kind, p.host_tenant,
			coalesce((SELECT b.url FROM bindings b WHERE b.profile_id = p.profile_id AND b.name = $2), '')
		FROM found s, LATERAL (SELECT profile_id, kind, host_tenant FROM proposals WHERE id = s.proposal_id OFFSET 0) p`

	// It hops from route to route along the index, so a long backlog costs no more than a short one.
	heldRoutes = `
		WITH RECURSIVE found AS (
			(SELECT proposal_id, job_id, held_route FROM proposal_states
			WHERE host_id = $1 AND held_route BETWEEN $4 AND $5 AND ` + isHeld + ` ORDER BY held_route, held_job_id LIMIT 1)
			UNION ALL
			SELECT next.* FROM found, LATERAL (SELECT proposal_id, job_id, held_route FROM proposal_states
			WHERE host_id = $1 AND held_route > found.held_route AND held_route <= $5 AND ` + isHeld + ` ORDER BY held_route, held_job_id LIMIT 1) next
		)` + describeAll + ` LIMIT $3`

	// BETWEEN keeps host_id in the order, which only the backlog's index gives.
	newestHeld = `
		WITH found AS (
			SELECT * FROM (
				SELECT proposal_id, job_id, held_route, held_job_id FROM proposal_states
				WHERE host_id BETWEEN $1 AND $1 AND next_attempt_at IS NOT NULL ORDER BY host_id DESC, proposal_id DESC LIMIT $3) newest
			WHERE held_job_id = job_id
		)` + describeAll
)

// HoldDeliveries sets deliveries aside until their jobs are replaced, and reports for each whether it
// did. It leaves any that is locked or has another job by now. The job of one that is held must then end.
func (s Store) HoldDeliveries(ctx context.Context, jobs []JobRef) ([]bool, error) {
	held, err := s.q.HoldDeliveries(ctx,
		convert(jobs, func(j JobRef) uuid.UUID { return j.ProposalID }), convert(jobs, func(j JobRef) int64 { return j.JobID }))
	return convert(jobs, func(j JobRef) bool { return slices.Contains(held, j.JobID) }), err
}

// HeldRoutes returns, for up to limit of a host's routes, the delivery that has been held longest.
// It starts at the given key and wraps around, so any start finds them all if they are fewer.
func (s Store) HeldRoutes(ctx context.Context, hostID, start int64, limit int) ([]Held, error) {
	above, err := s.queryHeld(ctx, heldRoutes, hostID, limit, start, int64(math.MaxInt64))
	if err != nil || len(above) == limit || start == math.MinInt64 {
		return above, err
	}
	below, err := s.queryHeld(ctx, heldRoutes, hostID, limit-len(above), int64(math.MinInt64), start-1)
	return append(above, below...), err
}

// NewestHeld returns those of a host's newest waiting deliveries that are held.
func (s Store) NewestHeld(ctx context.Context, hostID int64, limit int) ([]Held, error) {
	return s.queryHeld(ctx, newestHeld, hostID, limit)
}

func (s Store) queryHeld(ctx context.Context, query string, hostID int64, limit int, more ...any) ([]Held, error) {
	rows, _ := s.conn.Query(ctx, query, append([]any{hostID, govern.SinkBinding, limit}, more...)...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Held, error) {
		h := Held{Candidate: outage.Candidate{Held: true}}
		err := row.Scan(&h.ProposalID, &h.JobID, &h.RouteKey, &h.Kind, &h.Tenant, &h.Sink)
		return h, err
	})
}

// HeldOnRoutes returns up to each of the deliveries that are held on every one of the routes.
func (s Store) HeldOnRoutes(ctx context.Context, hostID int64, routeKeys []int64, each int) ([]JobRef, error) {
	rows, err := s.q.HeldOnRoutes(ctx, routeKeys, hostID, int4(each))
	return convert(rows, func(row db.HeldOnRoutesRow) JobRef { return JobRef(row) }), err
}

// NoteRetryAfter keeps the time before which a host has asked not to get a proposal again.
func (s Store) NoteRetryAfter(ctx context.Context, proposalID uuid.UUID, notBefore time.Time) error {
	return s.q.NoteRetryAfter(ctx, notBefore, proposalID)
}

// Retries returns a host's deliveries, above an id, that are not held and whose last attempt failed, no earlier than since.
func (s Store) Retries(ctx context.Context, hostID int64, since time.Time, after uuid.UUID, limit int) ([]outage.Retry, error) {
	rows, err := s.q.Retries(ctx, db.RetriesParams{
		HostID: hostID, SinkBinding: govern.SinkBinding, AttemptedSince: since, After: after, MaxRows: int4(limit),
	})
	return convert(rows, func(row db.RetriesRow) outage.Retry {
		route := outage.Route{Sink: row.Sink, Kind: row.Kind, Tenant: row.HostTenant}
		return outage.Retry{
			Candidate:    outage.Candidate{Route: route, ProposalID: row.ProposalID, JobID: row.JobID},
			FirstFailure: row.FirstFailure, LastAttempt: orZero(row.LastAttemptAt), NextAttempt: orZero(row.NextAttemptAt), NotBefore: orZero(row.NotBefore),
		}
	}), err
}
