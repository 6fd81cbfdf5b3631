package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const defaultQueryTimeout = 20 * time.Second

// defaultDeadline bounds a query whose caller set no deadline, as River's fetch
// does not. Otherwise a server that goes silent would hold it for ever.
type defaultDeadline struct{}

type cancelKey struct{}

func (defaultDeadline) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if _, bounded := ctx.Deadline(); bounded {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, defaultQueryTimeout)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (defaultDeadline) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}
