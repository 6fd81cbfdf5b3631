package pgtest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var preparations atomic.Int32

func createNotes(ctx context.Context, url string) error {
	preparations.Add(1)
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "CREATE TABLE notes AS SELECT 1 AS n")
	return err
}

func count(t *testing.T, url, query string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestEachDatabaseIsItsOwnCopyOfOneTemplate(t *testing.T) {
	t.Parallel()
	for range 2 {
		url := pgtest.NewDatabase(t, createNotes)
		if n := count(t, url, "UPDATE notes SET n = n + 1 RETURNING n"); n != 2 {
			t.Errorf("n = %d, want 2: the template's 1, and this database's own update", n)
		}
	}
	if n := preparations.Load(); n != 1 {
		t.Errorf("prepared %d times, want once", n)
	}
}

func TestNilPrepareGivesAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	if n := count(t, pgtest.NewDatabase(t, nil), "SELECT count(*) FROM pg_stat_user_tables"); n != 0 {
		t.Errorf("found %d tables, want none", n)
	}
}

func TestDatabaseIsDroppedThoughStillConnected(t *testing.T) {
	t.Parallel()
	var url string
	t.Cleanup(func() {
		_, err := pgx.Connect(context.WithoutCancel(t.Context()), url)
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "3D000" {
			t.Errorf("connecting after the test gave %v, want no such database", err)
		}
	})
	url = pgtest.NewDatabase(t, nil)
	if _, err := pgx.Connect(t.Context(), url); err != nil {
		t.Fatal(err)
	}
}
