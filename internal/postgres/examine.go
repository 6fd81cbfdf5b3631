package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const examinationName = "govern doctor"

// Examination is a connection for finding out what is wrong. Unlike Open, it asks nothing of the schema.
type Examination struct {
	Store
	session *pgx.Conn
	url     string
}

// OpenTransaction is a transaction that has written and has not ended.
type OpenTransaction struct {
	PID          int32  // zero if it is prepared
	PreparedName string // set if it is
	Database     string
	Application  string
	Age          time.Duration // zero if this user may not see it
}

// Examine connects.
func Examine(ctx context.Context, url string) (*Examination, error) {
	conn, err := Connect(ctx, url, examinationName)
	if err != nil {
		return nil, err
	}
	return &Examination{Store: newStore(conn), session: conn, url: url}, nil
}

// Close disconnects.
func (e *Examination) Close(ctx context.Context) { closeConn(ctx, e.session) }

// CheckServer fails if Govern cannot run on this server and database.
func (e *Examination) CheckServer(ctx context.Context) error { return checkServer(ctx, e.session) }

// Setting returns one of the server's settings.
func (e *Examination) Setting(ctx context.Context, name string) (value string, _ error) {
	err := e.session.QueryRow(ctx, `SELECT current_setting($1)`, name).Scan(&value)
	return value, err
}

// CheckNotifications fails unless one session hears what another sends, before ctx ends.
func (e *Examination) CheckNotifications(ctx context.Context) error {
	listener, err := Connect(ctx, e.url, examinationName)
	if err != nil {
		return err
	}
	defer closeConn(ctx, listener)
	if _, err := listener.Exec(ctx, `LISTEN govern_doctor`); err != nil {
		return err
	}
	if _, err := e.session.Exec(ctx, `NOTIFY govern_doctor`); err != nil {
		return err
	}
	_, err = listener.WaitForNotification(ctx)
	return err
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
