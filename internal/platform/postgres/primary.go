package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/platform/postgres/db"
)

const (
	// A pooled connection is checked before use if it was last checked this long ago.
	recheckAfter   = time.Second
	recheckTimeout = time.Second

	checkedAtKey = "govern.checked_at"
)

var errOldPrimary = errors.New("newer connections lead to another server")

// acceptOnlyPrimary refuses a server that takes no writes, so that pgx tries the URL's next host.
func acceptOnlyPrimary(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, `SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')`).ReadAll()
	if err != nil {
		return err
	}
	switch row := results[0].Rows[0]; {
	case string(row[0]) == "t":
		return errStandby
	case string(row[1]) == "on":
		return errReadOnly
	}
	return nil
}

// primary is what this process knows of the server that takes its writes.
// Every connection is checked against it, so that all of them follow a failover.
type primary struct {
	clock      Clock
	startedAt  atomic.Int64 // tells one server from another, with no need for a privilege
	aligning   atomic.Int32 // new connections that are waiting for their first commit
	hasStandby atomic.Bool  // commits wait for a synchronous standby
}

// adopt sets a new connection up, and takes its server to be the primary.
func (p *primary) adopt(ctx context.Context, conn *pgx.Conn, schema string) error {
	if _, err := conn.Exec(ctx, sessionSettings(schema)); err != nil {
		return err
	}
	startedAt, err := p.ask(ctx, conn)
	if err == nil {
		p.startedAt.Store(startedAt)
	}
	return err
}

// alignFeed commits only on a server that has started since the last time.
func (p *primary) alignFeed(ctx context.Context, conn *pgx.Conn) error {
	p.aligning.Add(1)
	defer p.aligning.Add(-1)
	if err := db.New(conn).AlignFeed(ctx); err != nil {
		return fmt.Errorf("align the feed: %w", err)
	}
	return nil
}

// check fails unless the connection still works, and still leads to the primary.
func (p *primary) check(ctx context.Context, conn *pgx.Conn) error {
	startedAt, err := p.ask(ctx, conn)
	if err == nil && startedAt != p.startedAt.Load() {
		return errOldPrimary
	}
	return err
}

// checkPooled says whether a pool may hand a connection out. If not, the pool drops it and tries another.
func (p *primary) checkPooled(ctx context.Context, conn *pgx.Conn) (usable bool, _ error) {
	if checkedAt, _ := conn.PgConn().CustomData()[checkedAtKey].(time.Time); time.Since(checkedAt) < recheckAfter {
		return true, nil
	}
	// A caller who leaves must not cost the pool a good connection.
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), recheckTimeout)
	defer cancel()
	return p.check(bounded, conn) == nil, ctx.Err()
}

func (p *primary) ask(ctx context.Context, conn *pgx.Conn) (startedAt int64, _ error) {
	var now, started time.Time
	var readOnly, hasStandby bool
	asked := time.Now()
	err := conn.QueryRow(ctx, `SELECT clock_timestamp(), pg_postmaster_start_time(),
		current_setting('transaction_read_only') = 'on', current_setting('synchronous_standby_names') <> ''`,
	).Scan(&now, &started, &readOnly, &hasStandby)
	if err != nil {
		return 0, err
	}
	if readOnly {
		return 0, errReadOnly
	}
	p.clock.observe(now, asked, time.Now())
	p.hasStandby.Store(hasStandby)
	conn.PgConn().CustomData()[checkedAtKey] = asked
	return started.UnixMicro(), nil
}
