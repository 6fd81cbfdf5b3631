// Package postgres holds the connections and the queries, and turns rows into
// the types of package govern. It decides nothing.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

const (
	// A worker listens on one connection and shows its presence on another. The pools share the rest.
	sessionConnections = 2
	checkTimeout       = time.Minute // leaves room to try each of the URL's hosts
	closeTimeout       = 2 * time.Second

	// A queue's tables swing between empty and full, and a plan made while one
	// is empty would scan it when it is full. The hot statements, River's too,
	// all look rows up by index, so they are planned once and allowed nothing else.
	// RefreshStatistics sees to it that they choose the right index.
	hotSettings = `SET plan_cache_mode = force_generic_plan; SET lock_timeout = '2s';
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;`

	// The best plan for a list depends on the values in its filter.
	generalSettings = `SET plan_cache_mode = force_custom_plan;`
)

// DB has two pools, so that lists and reports cannot take the connections that
// creates and deliveries need. The embedded Pool is the general one.
type DB struct {
	Pool
	Hot Pool // batched writes, lookups by key, and River

	Clock *Clock

	settings      config.Database
	queue         QueueSchema
	primary       primary
	checking      singleflight.Group
	checked       atomic.Bool
	confirmations batch.Batcher[struct{}, struct{}]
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

// New returns a database that connects when it is first used. The name shows in pg_stat_activity.
func New(ctx context.Context, settings config.Database, queue QueueSchema, name string) (_ *DB, err error) {
	d := &DB{settings: settings, queue: queue}
	d.Clock, d.confirmations.Run = &d.primary.clock, d.confirmAll

	pooled := settings.Connections - sessionConnections
	general := (pooled + 1) / 3
	if d.Pool, err = d.newPool(ctx, name, general, generalSettings); err != nil {
		return nil, err
	}
	if d.Hot, err = d.newPool(ctx, name, pooled-general, hotSettings); err != nil {
		d.Pgx.Close()
		return nil, err
	}
	return d, nil
}

// Check fails unless Govern can run on the database and its schema is current. Until
// it has passed once, every new connection waits for it, so that nothing is set or written before.
func (d *DB) Check(ctx context.Context) error {
	if d.checked.Load() {
		return nil
	}
	_, err, _ := d.checking.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		conn, err := connectChecked(ctx, d.settings, "govern")
		if err != nil {
			return nil, err
		}
		defer closeConn(ctx, conn)
		err = checkSchema(ctx, conn, d.settings.Schema, d.queue)
		d.checked.CompareAndSwap(false, err == nil)
		return nil, err
	})
	return err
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
	case <-time.After(closeTimeout):
	}
}

// InTx commits what fn did, unless it returns an error. What fn read is as durable
// as what it wrote, so that "already done" is as safe an answer as "done".
func (d *DB) InTx(ctx context.Context, fn func(Tx) error) error {
	err := d.inTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, fn)
	if err == nil || errors.Is(err, ErrRollBack) || govern.CodeOf(err) != "" {
		err = cmp.Or(d.Confirm(ctx), err)
	}
	if errors.Is(err, ErrRollBack) {
		return nil
	}
	return err
}

// ErrRollBack makes InTx undo a transaction, and report no error.
var ErrRollBack = errors.New("roll back")

// InSnapshot lets fn read the database as it was at one moment.
func (p Pool) InSnapshot(ctx context.Context, fn func(Tx) error) error {
	return p.inTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, fn)
}

func (p Pool) inTx(ctx context.Context, options pgx.TxOptions, fn func(Tx) error) error {
	return pgx.BeginTxFunc(ctx, p.Pgx, options, func(tx pgx.Tx) error { return fn(Tx{newStore(tx)}) })
}

// withConn lends fn a connection, and closes it if fn leaves it inside a transaction.
func (p Pool) withConn(ctx context.Context, fn func(*pgx.Conn) error) error {
	return p.Pgx.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return fn(conn.Conn()) })
}

func (d *DB) newPool(ctx context.Context, name string, size int, planning string) (Pool, error) {
	parsed, err := parseURL(d.settings, name)
	if err != nil {
		return Pool{}, err
	}
	parsed.MaxConns, parsed.MinConns, parsed.MinIdleConns = int4(size), 0, 0
	parsed.MaxConnLifetimeJitter = parsed.MaxConnLifetime / 4
	parsed.ConnConfig.Tracer = poolTracer{turns: newTurns(size)}
	parsed.BeforeConnect = func(ctx context.Context, _ *pgx.ConnConfig) error { return d.Check(ctx) }
	parsed.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		registerUUID(conn.TypeMap())
		registerByteaArray(conn.TypeMap())
		if err := d.primary.adopt(ctx, conn, d.settings.Schema); err != nil {
			return err
		}
		// Here rather than at start, since a failover does not restart the process.
		if err := d.primary.alignFeed(ctx, conn); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, planning)
		return err
	}
	// The check does all that the pool's own ping would.
	parsed.PrepareConn = d.primary.checkPooled
	parsed.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	pool, err := pgxpool.NewWithConfig(ctx, parsed)
	return Pool{newStore(pool), pool}, err
}
