package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/platform/config"
)

// Examination is one connection for finding out what is wrong. Unlike a DB, it asks nothing of the schema.
type Examination struct {
	Store

	Clock *Clock

	session *pgx.Conn
	schema  string
	primary primary
}

// OpenTransaction is a transaction that has written and has not ended.
type OpenTransaction struct {
	PID          int32  // zero if it is prepared
	PreparedName string // set if it is
	Database     string
	Application  string
	Age          time.Duration // zero if this user may not see it
}

// Examine connects to a primary that Govern can run on.
func Examine(ctx context.Context, settings config.Database) (*Examination, error) {
	conn, err := connectChecked(ctx, settings, "govern doctor")
	if err != nil {
		return nil, err
	}
	e := &Examination{Store: newStore(conn), session: conn, schema: settings.Schema}
	e.Clock = &e.primary.clock
	if err := e.primary.adopt(ctx, conn, e.schema); err != nil {
		e.Close(ctx)
		return nil, err
	}
	return e, nil
}

// Close disconnects.
func (e *Examination) Close(ctx context.Context) { closeConn(ctx, e.session) }

// Broken reports whether the connection is lost, as it is after any timeout.
func (e *Examination) Broken() bool { return e.session.IsClosed() }

// CheckSchema fails unless Govern's migrations and the queue's have all run.
func (e *Examination) CheckSchema(ctx context.Context, queue QueueSchema) error {
	return checkSchema(ctx, e.session, e.schema, queue)
}

// CheckWrites fails unless the database takes a write, and has room for more. It needs the schema.
func (e *Examination) CheckWrites(ctx context.Context) error {
	return e.primary.checkWrites(ctx, e.session)
}

// Settings returns some of the session's settings, by name.
func (e *Examination) Settings(ctx context.Context, names ...string) (map[string]string, error) {
	settings := map[string]string{}
	var name, value string
	rows, _ := e.session.Query(ctx, `SELECT name, current_setting(name) FROM unnest($1::text[]) name`, names)
	_, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
		settings[name] = value
		return nil
	})
	return settings, err
}

// ConnectionLimit returns the most connections that this role may have to this database.
func (e *Examination) ConnectionLimit(ctx context.Context) (limit int, _ error) {
	err := e.session.QueryRow(ctx, `
		SELECT CASE WHEN rolsuper THEN current_setting('max_connections')::int
			ELSE least(current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int,
				nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) END
		FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()`).Scan(&limit)
	return limit, err
}

// CheckNotifications fails unless this session hears what another sends, before ctx ends.
func (e *Examination) CheckNotifications(ctx context.Context) error {
	sender, err := pgx.ConnectConfig(ctx, e.session.Config())
	if err != nil {
		return err
	}
	defer closeConn(ctx, sender)
	channel := quote(e.schema + ".govern_doctor")
	if _, err := e.session.Exec(ctx, `LISTEN `+channel); err != nil {
		return err
	}
	if _, err := sender.Exec(ctx, `NOTIFY `+channel); err != nil {
		return err
	}
	if _, err := e.session.WaitForNotification(ctx); err != nil {
		return errUnheard
	}
	return nil
}

var errUnheard = &Trouble{
	Reason: "a notification did not arrive, so deliveries and waits fall back on polling",
	Mend:   "connect to the primary directly, or through a proxy that passes notifications on",
}

// OldestWriter returns the transaction that the feed waits for, or nil. It may be in any database of the server.
func (e *Examination) OldestWriter(ctx context.Context) (*OpenTransaction, error) {
	rows, _ := e.session.Query(ctx, `
		SELECT pid, name, database, application, age FROM (
			SELECT backend_xid AS xid, pid, '' AS name, coalesce(datname, '') AS database,
				coalesce(application_name, '') AS application, coalesce(now() - xact_start, '0') AS age
			FROM pg_stat_activity WHERE backend_xid IS NOT NULL
			UNION ALL
			SELECT transaction, 0, gid, database, '', now() - prepared FROM pg_prepared_xacts
		) open ORDER BY age(xid) DESC LIMIT 1`)
	oldest, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[OpenTransaction])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return oldest, err
}
