package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/govern"
)

// passingClasses are the SQLSTATE classes that say nothing against the request:
// connection, read-only or timed-out transaction, deadlock, resources, lock, shutdown, I/O.
var passingClasses = []string{"08", "25", "40", "53", "55", "57", "58"}

// Explain turns an error that means "the database is away or busy" into
// govern.Unavailable, and returns any other as it is.
func Explain(err error) error {
	if err == nil || govern.CodeOf(err) != "" {
		return err
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if connecting || network || refused && slices.Contains(passingClasses, refusal.Code[:2]) ||
		pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, context.Canceled) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return govern.Unavailable(err)
	}
	return err
}

// RolledBack reports whether the server refused a statement and stayed up, so
// that the transaction is known to have done nothing.
func RolledBack(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && refusal.SeverityUnlocalized == "ERROR"
}

// orNotFound names what a query for one row did not find.
func orNotFound(err error, what string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return govern.NotFound(what)
	}
	return err
}
