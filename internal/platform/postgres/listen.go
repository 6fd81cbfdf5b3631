package postgres

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	reconnectPause = 200 * time.Millisecond
	pingTimeout    = 5 * time.Second
	listenPing     = 5 * time.Second
)

// Notify sends each payload on a channel of the current schema, where River names its channels too.
func (s Store) Notify(ctx context.Context, channel string, payloads []string) error {
	_, err := s.conn.Exec(ctx, `SELECT pg_notify(current_schema() || '.' || $1, unnest($2::text[]))`, channel, payloads)
	return err
}

// Listen calls heard with each payload sent on the channels until ctx ends. It
// replaces a connection that is cut or silent. Notifications sent meanwhile are
// lost, so it calls connected each time it has begun to listen.
func (d *DB) Listen(ctx context.Context, log *slog.Logger, channels []string, connected func(), heard func(channel, payload string)) {
	d.keepSession(ctx, log.With("session", channels[0]), func(conn *pgx.Conn) error {
		for _, channel := range channels {
			if _, err := conn.Exec(ctx, "LISTEN "+quote(d.settings.Schema+"."+channel)); err != nil {
				return err
			}
		}
		connected()
		for {
			if err := d.hearUntilPing(ctx, conn, heard); err != nil {
				return err
			}
		}
	})
}

func (d *DB) hearUntilPing(ctx context.Context, conn *pgx.Conn, heard func(channel, payload string)) error {
	listening, cancel := context.WithTimeout(ctx, listenPing)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(listening)
		if errors.Is(err, context.DeadlineExceeded) {
			return d.ping(ctx, conn)
		}
		if err != nil {
			return err
		}
		heard(strings.TrimPrefix(notification.Channel, d.settings.Schema+"."), notification.Payload)
	}
}

// keepSession runs use on a connection of its own, and again on a new one whenever it fails.
func (d *DB) keepSession(ctx context.Context, log *slog.Logger, use func(*pgx.Conn) error) {
	for ctx.Err() == nil {
		if conn, err := d.connectSession(ctx); err == nil {
			err = use(conn)
			closeConn(ctx, conn)
			if ctx.Err() == nil {
				log.WarnContext(ctx, "lost a database session; reconnecting", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconnectPause):
		}
	}
}

func (d *DB) connectSession(ctx context.Context) (*pgx.Conn, error) {
	if err := d.Check(ctx); err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, d.Pgx.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	if err := d.primary.adopt(ctx, conn, d.settings.Schema); err != nil {
		closeConn(ctx, conn)
		return nil, err
	}
	return conn, nil
}

// ping fails unless a session still works, and is still at the primary.
func (d *DB) ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return d.primary.check(ctx, conn)
}
