package postgres

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// pipeline is a transaction that saves round trips. BEGIN, and each statement that
// returns no rows, is held back and sent with the next query. Such a statement
// therefore reports no row count, and its error is returned by that later query.
type pipeline struct {
	conn *pgx.Conn
	held pgx.Batch
	// closing makes the next query commit.
	closing bool
	// failure is the first error. If a statement was never sent, the server
	// knows of none, and would commit the rest without it.
	failure error
}

// inPipeline commits what fn did if it set closing before its last query, and otherwise rolls it back.
// Give ctx a deadline: the pool's default one does not reach a pipeline.
func (p Pool) inPipeline(ctx context.Context, fn func(*pipeline) error) error {
	return p.withConn(ctx, func(conn *pgx.Conn) error {
		tx := &pipeline{conn: conn}
		err := fn(tx)
		if tx.begun() {
			_, _ = conn.Exec(ctx, "ROLLBACK") // nothing was promised, and withConn deals with a failure
		}
		return cmp.Or(err, tx.failure, takeCancelledWait(conn))
	})
}

func (p *pipeline) begun() bool { return p.conn.PgConn().TxStatus() != 'I' }

func (p *pipeline) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	p.held.Queue(sql, args...)
	return pgconn.CommandTag{}, nil
}

func (p *pipeline) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	query := &pgx.Batch{}
	query.Queue(sql, args...)
	results := p.SendBatch(ctx, query)
	rows, err := results.Query()
	if err != nil {
		_ = results.Close() // repeats err
	}
	return batchRows{rows, results}, err
}

func (p *pipeline) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	rows, _ := p.Query(ctx, sql, args...) // Scan reports the error
	return firstRow{rows}
}

// SendBatch sends what is held and then b, and returns the results of b.
func (p *pipeline) SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults {
	if p.failure != nil {
		return pgx.FailedBatchResults(b, p.failure)
	}
	// PostgreSQL runs a batch as one implicit transaction, so one that is both first and last needs no BEGIN or COMMIT.
	all, begun := &pgx.Batch{}, p.begun()
	if !begun && !p.closing {
		all.Queue("BEGIN")
	}
	all.QueuedQueries, p.held = append(all.QueuedQueries, p.held.QueuedQueries...), pgx.Batch{}
	held := all.Len()
	all.QueuedQueries = append(all.QueuedQueries, b.QueuedQueries...)
	if begun && p.closing {
		all.Queue("COMMIT")
	}
	results := p.conn.SendBatch(ctx, all)
	for range held {
		_, _ = results.Exec() // every later result repeats an error, and so does Close
	}
	return watchedResults{results, p}
}

// watchedResults saves a batch's error in the pipeline. The caller of a query
// reads only its own rows, and would miss a failed COMMIT.
type watchedResults struct {
	pgx.BatchResults
	of *pipeline
}

func (r watchedResults) Close() error {
	err := r.BatchResults.Close()
	r.of.failure = cmp.Or(r.of.failure, err)
	return err
}

// batchRows are the last rows of a batch, which ends when they do.
type batchRows struct {
	pgx.Rows
	results pgx.BatchResults
}

func (r batchRows) Next() bool {
	more := r.Rows.Next()
	if !more {
		r.Close()
	}
	return more
}

func (r batchRows) Close() {
	r.Rows.Close()
	_ = r.results.Close() // the pipeline keeps the error
}

type firstRow struct{ rows pgx.Rows }

func (r firstRow) Scan(dest ...any) error {
	_, err := pgx.CollectOneRow(r.rows, func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(dest...) })
	return err
}
