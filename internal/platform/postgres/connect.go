package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/platform/config"
)

// Connect opens one connection to the primary, and sets nothing on it. Its errors never quote the password.
func Connect(ctx context.Context, settings config.Database, name string) (*pgx.Conn, error) {
	parsed, err := parseURL(settings, name)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, parsed.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	return conn, nil
}

// connectChecked is Connect, but refuses a server that Govern cannot run on, and
// a pooler that shares sessions between clients.
func connectChecked(ctx context.Context, settings config.Database, name string) (*pgx.Conn, error) {
	conn, err := Connect(ctx, settings, name)
	if err != nil {
		return nil, err
	}
	if err = checkPooler(ctx, conn); err == nil {
		err = checkServer(ctx, conn)
	}
	if err != nil {
		closeConn(ctx, conn)
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	return conn, nil
}

func closeConn(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever the server says
}

// sessionSettings are for every connection. The search path is the one thing that keeps every
// statement, River's too, inside Govern's schema. Whatever the server's defaults, a frozen process must
// not keep rows locked, each statement must see what was committed before it, a commit must
// be durable, and the server's warning that one is not must be heard.
func sessionSettings(schema string) string {
	return `SET search_path = ` + quote(schema) + `, pg_temp; SET jit = off; SET client_min_messages = warning;
		SET idle_in_transaction_session_timeout = '15s'; SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') IN ('off', 'local');`
}

// quote makes SQL of a name, or of a schema and a name.
func quote(name ...string) string { return pgx.Identifier(name).Sanitize() }
