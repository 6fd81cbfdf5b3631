package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// InPipeline is InTx in fewer round trips. BEGIN, and each statement that
// returns no rows, is held back and sent with the next query or with COMMIT.
// So such a statement counts no rows, and its error comes from that later call.
// Give ctx a deadline: the pool's default one does not reach a pipeline.
func (p Pool) InPipeline(ctx context.Context, fn func(Tx) error) error {
	conn, err := p.Pgx.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release() // closes a connection that is left inside a transaction
	tx := &pipeline{conn: conn.Conn(), held: &pgx.Batch{}}
	tx.held.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	if err = fn(Tx{newStore(tx), tx}); err == nil {
		err = tx.Commit(ctx)
	}
	if err != nil {
		_ = tx.Rollback(ctx) // the first error is the one that matters
	}
	return err
}

// pipeline is a pgx.Tx, so that River can insert jobs in it.
type pipeline struct {
	conn *pgx.Conn
	held *pgx.Batch
	// lost is why a held statement failed. If it was never sent, the server
	// knows of no error, and would commit the rest without it.
	lost error
}

var errNotInPipeline = errors.New("a pipelined transaction has no savepoints")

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
	if p.lost != nil {
		return pgx.FailedBatchResults(b, p.lost)
	}
	all, held := p.held, p.held.Len()
	all.QueuedQueries, p.held = append(all.QueuedQueries, b.QueuedQueries...), &pgx.Batch{}
	results := p.conn.SendBatch(ctx, all)
	for range held {
		_, p.lost = results.Exec() // every later result repeats an error
	}
	return results
}

func (p *pipeline) Commit(ctx context.Context) error {
	commit := &pgx.Batch{}
	commit.Queue("COMMIT").Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return p.SendBatch(ctx, commit).Close()
}

func (p *pipeline) Rollback(ctx context.Context) error {
	p.held = &pgx.Batch{}
	if p.conn.PgConn().TxStatus() == 'I' {
		return nil
	}
	_, err := p.conn.Exec(ctx, "ROLLBACK")
	return err
}

func (p *pipeline) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, source pgx.CopyFromSource) (int64, error) {
	if err := p.SendBatch(ctx, &pgx.Batch{}).Close(); err != nil {
		return 0, err
	}
	return p.conn.CopyFrom(ctx, table, columns, source)
}

func (p *pipeline) Prepare(ctx context.Context, name, sql string) (*pgconn.StatementDescription, error) {
	return p.conn.Prepare(ctx, name, sql)
}

func (p *pipeline) Begin(context.Context) (pgx.Tx, error) { return nil, errNotInPipeline }
func (p *pipeline) LargeObjects() pgx.LargeObjects        { return pgx.LargeObjects{} }
func (p *pipeline) Conn() *pgx.Conn                       { return p.conn }

// batchRows are the last result of a batch, which ends when they do.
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
	_ = r.results.Close() // a broken connection fails the next call
}

type firstRow struct{ rows pgx.Rows }

func (r firstRow) Scan(dest ...any) error {
	_, err := pgx.CollectOneRow(r.rows, func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(dest...) })
	return err
}
