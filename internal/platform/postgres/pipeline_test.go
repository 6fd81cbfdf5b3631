package postgres_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	divisionByZero  = "22012"
	uniqueViolation = "23505"
	checkViolation  = "23514"
	undefinedTable  = "42P01"
)

// numbers is a table behind a pool of one connection. It refuses a negative at once, and a repeat only at commit.
type numbers struct {
	postgres.Pool
	t *testing.T
}

func newNumbers(t *testing.T) numbers {
	t.Helper()
	config, err := pgxpool.ParseConfig(pgtest.NewDatabase(t, func(ctx context.Context, url string) error {
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, `CREATE TABLE numbers (n integer CHECK (n >= 0) UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
		return errors.Join(err, conn.Close(ctx))
	}))
	if err != nil {
		t.Fatal(err)
	}
	config.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return numbers{postgres.Pool{Pgx: pool}, t}
}

// run sends each step in one pipeline, and commits with one more query. If careless, it goes on after an error.
func (n numbers) run(careless bool, steps ...step) error {
	return n.InPipeline(n.t.Context(), func(tx postgres.Pipeline) error {
		for _, step := range append(steps, commit) {
			if err := step(n.t.Context(), tx); err != nil && !careless {
				return err
			}
		}
		return nil
	})
}

// wantOnlyTheNextCommit checks that a failed pipeline stored nothing, and left its connection fit for use.
func (n numbers) wantOnlyTheNextCommit() {
	n.t.Helper()
	if err := n.run(false, insert(8), query(`SELECT n FROM numbers WHERE n = 8`), insert(9)); err != nil {
		n.t.Fatalf("the next pipeline: %v", err)
	}
	rows, _ := n.Pgx.Query(n.t.Context(), `SELECT n FROM numbers ORDER BY n`)
	if stored, err := pgx.CollectRows(rows, pgx.RowTo[int]); err != nil || !slices.Equal(stored, []int{8, 9}) {
		n.t.Errorf("stored %v (%v), want [8 9]", stored, err)
	}
	if opened := n.Pgx.Stat().NewConnsCount(); opened != 1 {
		n.t.Errorf("opened %d connections, want 1", opened)
	}
}

type step func(context.Context, postgres.Pipeline) error

// insert returns no rows, so it is held.
func insert(value any) step {
	return func(ctx context.Context, tx postgres.Pipeline) error {
		_, err := tx.Exec(ctx, `INSERT INTO numbers VALUES ($1)`, value)
		return err
	}
}

func query(sql string) step {
	return func(ctx context.Context, tx postgres.Pipeline) error { return tx.QueryRow(ctx, sql).Scan(new(int)) }
}

func commit(ctx context.Context, tx postgres.Pipeline) error {
	tx.CommitWithNextQuery()
	return query(`SELECT 1`)(ctx, tx)
}

func TestFailedPipelineStoresNothing(t *testing.T) {
	t.Parallel()
	send := query(`SELECT 1`)
	for name, c := range map[string]struct {
		steps []step
		code  string // none if the error is not the server's
	}{
		"a held statement, before a query": {[]step{insert(1), send, insert(-1), send, insert(2)}, checkViolation},
		"a held statement, before commit":  {[]step{insert(1), send, insert(-1)}, checkViolation},
		"a held statement, in one batch":   {[]step{insert(1), insert(-1)}, checkViolation},
		"a query":                          {[]step{insert(1), query(`SELECT n / 0 FROM numbers`), insert(2)}, divisionByZero},
		"a query's later row":              {[]step{insert(1), query(`SELECT 1 / (2 - i) FROM generate_series(1, 2) i`)}, divisionByZero},
		"the commit":                       {[]step{insert(1), send, insert(1)}, uniqueViolation},
		"the commit of one batch":          {[]step{insert(1), insert(1)}, uniqueViolation},
		"preparing, so BEGIN is not sent":  {[]step{insert(1), query(`SELECT 1 FROM nowhere`), insert(2), send}, undefinedTable},
		"encoding, so nothing is sent":     {[]step{insert(1), send, insert(struct{}{}), send, insert(2)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNumbers(t)
			err := n.run(false, c.steps...)
			var code string
			if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
				code = refusal.Code
			}
			if err == nil || code != c.code || postgres.RolledBack(err) != (c.code != "") {
				t.Errorf("got %v, want an error with the code %q", err, c.code)
			}
			if n.run(true, c.steps...) == nil {
				t.Error("it committed when the error was ignored")
			}
			n.wantOnlyTheNextCommit()
		})
	}
}

func TestPipelineRollsBackWhenItsCallerGivesUp(t *testing.T) {
	t.Parallel()
	n := newNumbers(t)
	if err := n.run(false, insert(1), query(`SELECT n FROM numbers WHERE n = 2`)); !errors.Is(err, pgx.ErrNoRows) {
		t.Errorf("got %v, want no rows", err)
	}
	n.wantOnlyTheNextCommit()
}

func TestPipelineThatIsNotClosedStoresNothing(t *testing.T) {
	t.Parallel()
	n := newNumbers(t)
	err := n.InPipeline(t.Context(), func(tx postgres.Pipeline) error {
		return errors.Join(insert(1)(t.Context(), tx), query(`SELECT 1`)(t.Context(), tx), insert(2)(t.Context(), tx))
	})
	if err != nil {
		t.Error(err)
	}
	n.wantOnlyTheNextCommit()
}
