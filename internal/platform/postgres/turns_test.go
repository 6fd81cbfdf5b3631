package postgres_test

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestOneCallerCannotHoldAWholePool(t *testing.T) {
	t.Parallel()
	db := governtest.NewWithoutWorker(t).App.DB
	greedy, other := share.Caller{Workspace: 1, Key: govern.NewID()}, share.Caller{Workspace: 2, Key: govern.NewID()}
	for _, pool := range []*pgxpool.Pool{db.Pgx, db.Hot.Pgx} {
		holding, letGo := context.WithCancel(share.For(t.Context(), greedy))
		var holders sync.WaitGroup
		for range 30 {
			holders.Go(func() {
				if conn, err := pool.Acquire(holding); err == nil {
					<-holding.Done()
					conn.Release()
				}
			})
		}
		governtest.Eventually(t, "a caller to hold its share", func() bool { return pool.Stat().AcquiredConns() >= pool.Stat().MaxConns()*3/4 })
		ping := func(ctx context.Context, who string) {
			ctx, cancel := context.WithTimeout(ctx, governtest.Patience)
			defer cancel()
			if err := pool.Ping(ctx); err != nil {
				t.Errorf("%s: %v", who, err)
			}
		}
		ping(share.For(t.Context(), other), "another caller")
		ping(share.ForAll(holding), "a batch that the same caller began")
		letGo()
		holders.Wait()
		ping(share.For(t.Context(), greedy), "the same caller, afterwards")
	}
}
