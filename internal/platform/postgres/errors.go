package postgres

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/govern"
)

// Explain turns an error that means "the database is away or busy" into
// govern.Unavailable, and returns any other as it is.
func Explain(err error) error {
	if err == nil || govern.CodeOf(err) != "" {
		return err
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	trouble := TroubleOf(err)
	if trouble == nil && connecting {
		trouble = errUnreachable
	}
	// A running process can only wait for someone to fix a refused login, so that counts as unavailable too.
	if trouble == nil || !trouble.Passing && !connecting {
		return err
	}
	refusal := govern.Unavailable(WithMend(err))
	refusal.Detail = trouble.Reason + "; retry shortly, under the same idempotency key"
	return refusal
}

// WithMend adds to an error what its trouble is and how to mend it, for an operator to read.
func WithMend(err error) error {
	// Any other network error may have nothing to do with the database.
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if trouble := TroubleOf(err); (connecting || sqlState(err) != "") && trouble != nil && !errors.Is(err, trouble) {
		return fmt.Errorf("%w (%w)", err, trouble)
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
