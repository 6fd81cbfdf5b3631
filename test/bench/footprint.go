package main

import (
	"context"
	"errors"
)

const (
	walPosition = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
	// storedBytes leaves out River's tables, whose rows last only minutes.
	storedBytes = `SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables WHERE relname NOT LIKE 'river\_%'`
)

// footprint takes proposals with 1 KiB payloads all the way to executed.
func footprint(ctx context.Context, r *rig) error {
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	n := r.scaled(10_000)
	var proposals []proposal

	for _, stage := range []struct {
		label string
		run   func() error
	}{
		{"to create and deliver 1 KiB", func() (err error) {
			if proposals, err = r.create(ctx, r.host, n); err != nil {
				return err
			}
			return r.awaitRecorded(ctx)
		}},
		{"to accept and execute it", func() error {
			_, err := together(ctx, clients, n, func(ctx context.Context, i int) error {
				return errors.Join(r.callBack(ctx, r.host, proposals[i], "accepted"), r.callBack(ctx, r.host, proposals[i], "executed"))
			})
			return err
		}},
	} {
		before, err := r.usage(ctx)
		if err != nil {
			return err
		}
		if err := stage.run(); err != nil {
			return err
		}
		after, err := r.usage(ctx)
		if err != nil {
			return err
		}
		r.record("WAL "+stage.label, quantity{float64(after.wal-before.wal) / float64(n), " B"}, noTarget)
		r.record("stored "+stage.label, quantity{float64(after.stored-before.stored) / float64(n), " B"}, noTarget)
	}
	return errors.Join(r.recordConnections(ctx, r.api), r.recordConnections(ctx, worker))
}

type diskUsage struct{ wal, stored int64 }

func (r *rig) usage(ctx context.Context) (u diskUsage, err error) {
	err = r.db.QueryRow(ctx, "SELECT ("+walPosition+"), ("+storedBytes+")").Scan(&u.wal, &u.stored)
	return u, err
}

// recordConnections counts those open now. Pools keep idle connections for
// minutes, so just after a load this is also the most that it needed.
func (r *rig) recordConnections(ctx context.Context, p *process) error {
	backends, err := r.backends(ctx, p)
	if err == nil {
		r.record(p.program+"'s database connections", count(len(backends)), noTarget)
	}
	return err
}

// backends lists the PostgreSQL processes that serve a process of Govern's.
func (r *rig) backends(ctx context.Context, p *process) (pids []int, err error) {
	err = r.db.QueryRow(ctx, "SELECT array_agg(pid) FROM pg_stat_activity WHERE usename = $1", p.name).Scan(&pids)
	if err == nil && len(pids) == 0 {
		err = errors.New("PostgreSQL has no connection from " + p.name)
	}
	return pids, err
}

func (r *rig) number(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = r.db.QueryRow(ctx, query, args...).Scan(&n)
	return n, err
}
