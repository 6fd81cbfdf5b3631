package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A commit that waits for a synchronous standby is already on the primary's disk. If a timeout,
// an operator or a restart cuts that wait short, every session sees a write that a failover
// would lose. This file keeps Govern from telling a caller that such a write is stored.

const cancelledWaitKey = "govern.cancelled_wait"

// Confirm returns once all that was read before the call is as durable as a new write. Call it before a reply
// says that something is stored, unless that reply follows a commit of its own. With no standby it does nothing.
func (d *DB) Confirm(ctx context.Context) error {
	if !d.primary.hasStandby.Load() {
		return nil
	}
	_, err := d.confirmations.Do(ctx, struct{}{})
	return d.primary.blameStandby(err)
}

// Confirmed is Confirm for the result of a read.
func Confirmed[T any](ctx context.Context, d *DB, read T, err error) (T, error) {
	if err == nil {
		err = d.Confirm(ctx)
	}
	return read, err
}

// confirmAll commits once for all waiting callers. A standby receives commits in
// order, so once it has this one it has every earlier one.
func (d *DB) confirmAll(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	return callers, d.Hot.withConn(ctx, func(conn *pgx.Conn) error { return commitSomething(ctx, conn) })
}

// CheckWrites fails unless the database takes a write, and has room for more.
func (d *DB) CheckWrites(ctx context.Context) error {
	err := d.Hot.withConn(ctx, func(conn *pgx.Conn) error { return d.primary.checkWrites(ctx, conn) })
	if d.primary.aligning.Load() > 0 && !errors.Is(err, errStandbySilent) {
		return d.primary.blameStandby(err)
	}
	return err
}

func (p *primary) checkWrites(ctx context.Context, conn *pgx.Conn) error {
	// A full disk still takes writes to the pages that it has. These rows do not fit in that memory, so they need a new file.
	_, err := conn.Exec(ctx, `SELECT set_config('work_mem', '64kB', true), set_config('temp_tablespaces', '', true);
		SELECT count(*) FROM generate_series(1, 3000)`)
	if err != nil && sqlState(err) != configuredLimitExceeded {
		return err
	}
	return p.blameStandby(commitSomething(ctx, conn))
}

// commitSomething makes the least write that PostgreSQL logs, flushes and replicates. This lock makes nobody wait.
func commitSomething(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, `SELECT FROM feed_origin WHERE only_row FOR KEY SHARE`); err != nil {
		return err
	}
	return takeCancelledWait(conn)
}

// blameStandby names the likely cause of a commit that did not return.
func (p *primary) blameStandby(err error) error {
	if p.hasStandby.Load() && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", errStandbySilent, err)
	}
	return err
}

// noteCancelledWait marks a connection whose wait for the standby was cancelled.
// PostgreSQL reports such a commit as a success, and a warning is the only sign.
func noteCancelledWait(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[cancelledWaitKey] = true
	}
}

// takeCancelledWait fails if a commit on the connection has had that warning since the last call.
func takeCancelledWait(conn *pgx.Conn) error {
	data := conn.PgConn().CustomData()
	if data[cancelledWaitKey] == nil {
		return nil
	}
	delete(data, cancelledWaitKey)
	return errStandbySilent
}
