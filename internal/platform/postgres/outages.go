package postgres

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// OutageVersions returns, for each host that is not well, a number that rises whenever its state changes.
func (s Store) OutageVersions(ctx context.Context) (map[int64]int64, error) {
	rows, err := s.q.OutageVersions(ctx)
	versions := make(map[int64]int64, len(rows))
	for _, row := range rows {
		versions[row.HostID] = row.OutageVersion
	}
	return versions, err
}

// Outages returns the state of each of the hosts.
func (s Store) Outages(ctx context.Context, hostIDs []int64) (map[int64]*outage.Host, error) {
	rows, err := s.q.Outages(ctx, hostIDs)
	if err != nil {
		return nil, err
	}
	hosts := make(map[int64]*outage.Host, len(rows))
	for _, row := range rows {
		if hosts[row.HostID], err = decodeOutage(row.HostID, row.Outage); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

// UpdateOutage locks a host's state, lets decide change it, and stores it.
func (p Pool) UpdateOutage(ctx context.Context, hostID int64, decide func(*outage.Host)) error {
	return p.inTx(ctx, pgx.TxOptions{}, func(tx Tx) error { return tx.updateOutage(ctx, hostID, decide) })
}

// MarkHostUp ends every hold on a host that has a new URL or key, and has the workers make its whole backlog due.
func (tx Tx) MarkHostUp(ctx context.Context, hostID int64, now time.Time) error {
	waiting, err := tx.q.HasBacklog(ctx, hostID)
	if err != nil {
		return err
	}
	return tx.updateOutage(ctx, hostID, func(host *outage.Host) {
		if waiting || !host.Well() {
			host.Reset(now)
		}
	})
}

func (tx Tx) updateOutage(ctx context.Context, hostID int64, decide func(*outage.Host)) error {
	before, err := tx.q.LockOutage(ctx, hostID)
	if err != nil {
		return fmt.Errorf("lock the state of host %d: %w", hostID, err)
	}
	host, err := decodeOutage(hostID, before)
	if err != nil {
		return err
	}
	decide(host)
	p := db.StoreOutageParams{HostID: hostID, Busy: host.Busy(), ReviewNow: host.ProbeAll}
	if down := host.Down(); down != nil {
		p.DownSince, p.FailedProbes = &down.Since, host.FailedProbes()
	}
	if !host.Well() {
		p.Outage, err = encodeStored(host, false)
	}
	if err != nil || bytes.Equal(p.Outage, before) {
		return err
	}
	return tx.q.StoreOutage(ctx, p)
}

func decodeOutage(hostID int64, stored []byte) (*outage.Host, error) {
	host := &outage.Host{}
	if err := decodeStored(stored, host); err != nil {
		return nil, fmt.Errorf("read the state of host %d: %w", hostID, err)
	}
	return host, nil
}

// ClaimReviews returns the hosts that this worker is to review now. No worker gets one again until
// the busy interval has passed or, if it holds nothing and has no retries to make due, the quiet one.
func (s Store) ClaimReviews(ctx context.Context, busy, quiet time.Duration) ([]int64, error) {
	return s.q.ClaimReviews(ctx, busy.Seconds(), quiet.Seconds())
}

// SetProbes names the proposals that may be sent to a host although they are held, in place of those named before.
func (s Store) SetProbes(ctx context.Context, hostID int64, proposalIDs []uuid.UUID) error {
	return s.q.SetProbes(ctx, proposalIDs, hostID)
}

// Probes returns the proposals that SetProbes last named for any of the hosts.
func (s Store) Probes(ctx context.Context, hostIDs []int64) ([]uuid.UUID, error) {
	return s.q.Probes(ctx, hostIDs)
}
