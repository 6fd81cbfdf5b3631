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
	reconnectPause = 500 * time.Millisecond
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
		var schema string
		if err := conn.QueryRow(ctx, `SELECT current_schema()`).Scan(&schema); err != nil {
			return err
		}
		for _, channel := range channels {
			if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{schema + "." + channel}.Sanitize()); err != nil {
				return err
			}
		}
		connected()
		for {
			if err := hearUntilPing(ctx, conn, schema, heard); err != nil {
				return err
			}
		}
	})
}

func hearUntilPing(ctx context.Context, conn *pgx.Conn, schema string, heard func(channel, payload string)) error {
	listening, cancel := context.WithTimeout(ctx, listenPing)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(listening)
		if errors.Is(err, context.DeadlineExceeded) {
			return ping(ctx, conn)
		}
		if err != nil {
			return err
		}
		heard(strings.TrimPrefix(notification.Channel, schema+"."), notification.Payload)
	}
}

// keepSession runs use on a connection of its own, and again on a new one whenever it fails.
func (d *DB) keepSession(ctx context.Context, log *slog.Logger, use func(*pgx.Conn) error) {
	for ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(ctx, d.Pgx.Config().ConnConfig); err == nil {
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

func ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return conn.Ping(ctx)
}
