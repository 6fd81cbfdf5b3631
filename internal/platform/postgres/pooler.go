package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// checkPooler fails behind a pooler that shares one server session among several clients. It must be the
// first use of a connection, and must prepare and set nothing, since those other clients would inherit it.
func checkPooler(ctx context.Context, conn *pgx.Conn) error {
	mine, err := serverProcess(ctx, conn)
	if err != nil || mine == strconv.FormatUint(uint64(conn.PgConn().PID()), 10) {
		return err // a pooler would have made up the id that it gave at login
	}
	other, err := pgx.ConnectConfig(ctx, conn.Config())
	if err != nil {
		return err
	}
	defer closeConn(ctx, other)

	// With sessions of their own, each client always meets the same process, and never the other's.
	// The turns are uneven, so that a pooler which rotates its sessions cannot pass by luck.
	for _, client := range []*pgx.Conn{conn, other, conn, other, other, conn} {
		process, err := serverProcess(ctx, client)
		if err != nil {
			return err
		}
		if (process == mine) != (client == conn) {
			return errTransactionPooler
		}
	}
	return nil
}

func serverProcess(ctx context.Context, conn *pgx.Conn) (string, error) {
	results, err := conn.PgConn().Exec(ctx, `SELECT pg_catalog.pg_backend_pid()`).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}
