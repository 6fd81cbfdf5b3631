package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Connect opens one connection, whatever the schema. Its errors never quote the password.
func Connect(ctx context.Context, url, name string) (*pgx.Conn, error) {
	conn, _, err := connect(ctx, url, name)
	return conn, err
}

func connect(ctx context.Context, url, name string) (*pgx.Conn, *pgxpool.Config, error) {
	config, err := parseURL(url, name)
	if err != nil {
		return nil, nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	return conn, config, nil
}

func closeConn(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever the server says
}

func parseURL(url, name string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's message quotes the URL, and cannot always find the password in a broken one.
		return nil, errors.New("DATABASE_URL: must be a URL such as postgres://user:password@host:5432/govern, with special characters escaped")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.ConnConfig.RuntimeParams["application_name"] = name
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}
