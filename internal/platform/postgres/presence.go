package postgres

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
)

// presenceClass is the first half of each worker's advisory lock. Such locks span
// the whole database, so it names the schema, and another Govern's workers do not count.
const presenceClass = `hashtext('govern worker ' || current_schema())`

// Worker is a worker process that is alive.
type Worker struct {
	ID             int32   `json:"id"`
	Name           string  `json:"name"`
	PresentSeconds float64 `json:"present_seconds"` // since it last connected
}

// StayPresent shows a worker as alive until ctx ends, by holding a session
// lock. The server drops it at once if the process dies, and after 20 seconds
// without a ping if it is frozen or cut off. Present is called each time the lock is taken.
func (d *DB) StayPresent(ctx context.Context, log *slog.Logger, id int32, name string, present func()) {
	d.keepSession(ctx, log.With("session", "presence"), func(conn *pgx.Conn) error {
		// Shared, so that a new session need not wait for the server to give up on the old one.
		_, err := conn.Exec(ctx, `SELECT set_config('idle_session_timeout', '20s', false),
			set_config('application_name', $2, false), pg_advisory_lock_shared(`+presenceClass+`, $1)`, id, name)
		if err == nil {
			present()
		}
		for err == nil {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(time.Second):
				err = d.ping(ctx, conn)
			}
		}
		return err
	})
}

// Workers lists the workers that are alive.
func (s Store) Workers(ctx context.Context) ([]Worker, error) {
	rows, _ := s.conn.Query(ctx, `
		SELECT DISTINCT ON (l.objid) l.objid::bigint::integer, coalesce(a.application_name, ''),
			coalesce(extract(epoch FROM now() - a.backend_start), 0)::float8
		FROM pg_locks l, pg_stat_get_activity(l.pid) a
		WHERE l.locktype = 'advisory' AND l.classid = `+presenceClass+`::oid AND l.objsubid = 2
			AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
		ORDER BY l.objid, a.backend_start DESC`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Worker])
}
