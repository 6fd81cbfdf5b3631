// Package postgres holds the connections and the queries, and turns rows into
// the types of package govern. It decides nothing.
package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/postgres/db"
)

const (
	hotConnections     = 8
	generalConnections = 5
	connectTimeout     = 3 * time.Second
	closePatience      = 2 * time.Second

	// Whatever the server's defaults, a frozen process must not keep rows locked,
	// each statement must see what was committed before it, and a commit must be durable.
	commonSettings = `SET jit = off; SET idle_in_transaction_session_timeout = '15s'; SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`

	// A queue's tables swing between empty and full, and a plan made while one
	// is empty would scan it when it is full. The hot statements, River's too,
	// all look rows up by index, so they are planned once and allowed nothing else.
	// RefreshStatistics sees to it that they choose the right index.
	hotSettings = commonSettings + `SET plan_cache_mode = force_generic_plan; SET lock_timeout = '2s';
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;`

	// The best plan for a list depends on the values in its filter.
	generalSettings = commonSettings + `SET plan_cache_mode = force_custom_plan;`
)

// DB is two pools, so that lists and reports cannot starve the work that
// proposals wait for. Its own methods use the general one.
type DB struct {
	Pool
	Hot Pool // batched writes, lookups by key, and River

	Clock *Clock
}

// Pool runs queries on connections of one kind.
type Pool struct {
	Store
	Pgx *pgxpool.Pool
}

// Store has the queries. It is a pool or a transaction.
type Store struct {
	conn querier
	q    *db.Queries
}

type querier interface {
	db.DBTX
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// Tx is a transaction.
type Tx struct{ Store }

func newStore(conn querier) Store { return Store{conn: conn, q: db.New(conn)} }

// Open connects to a database whose schema is current. The name shows in pg_stat_activity.
func Open(ctx context.Context, url, name string) (*DB, error) {
	if err := checkSchema(ctx, url); err != nil {
		return nil, err
	}
	general, err := openPool(ctx, url, name, generalConnections, generalSettings)
	if err != nil {
		return nil, err
	}
	hot, err := openPool(ctx, url, name, hotConnections, hotSettings)
	if err != nil {
		general.Pgx.Close()
		return nil, err
	}
	return &DB{Pool: general, Hot: hot, Clock: &Clock{}}, nil
}

// Close closes both pools. It does not wait long, since pgx gives a silent server 15 seconds.
func (d *DB) Close() {
	closed := make(chan struct{})
	go func() {
		d.Pgx.Close()
		d.Hot.Pgx.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closePatience):
	}
}

// InTx commits what fn did, unless it returns an error.
func (p Pool) InTx(ctx context.Context, fn func(Tx) error) error {
	return p.inTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, fn)
}

// InSnapshot lets fn read the database as it was at one moment.
func (p Pool) InSnapshot(ctx context.Context, fn func(Tx) error) error {
	return p.inTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, fn)
}

func (p Pool) inTx(ctx context.Context, options pgx.TxOptions, fn func(Tx) error) error {
	return pgx.BeginTxFunc(ctx, p.Pgx, options, func(tx pgx.Tx) error { return fn(Tx{newStore(tx)}) })
}

func openPool(ctx context.Context, url, name string, size int32, settings string) (Pool, error) {
	config, err := parseURL(url, name)
	if err != nil {
		return Pool{}, err
	}
	config.MaxConns = size
	config.PingTimeout = time.Second
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 4
	config.ConnConfig.Tracer = defaultDeadline{}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		registerUUID(conn.TypeMap())
		registerByteaArray(conn.TypeMap())
		// Here rather than at start, since a failover does not restart the process.
		if err := db.New(conn).AlignFeed(ctx); err != nil {
			return fmt.Errorf("align the feed: %w", err)
		}
		_, err := conn.Exec(ctx, settings)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return Pool{newStore(pool), pool}, err
}
