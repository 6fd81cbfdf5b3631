package app

import (
	"context"
	"sync"

	"github.com/tonetify/govern/internal/usecase/delivery"
)

// RunWorker delivers until ctx ends, and then until the attempts in flight are recorded.
func (a *App) RunWorker(ctx context.Context) error {
	if err := a.awaitDatabase(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var pruning sync.WaitGroup
	pruning.Go(func() { a.Retention.Run(ctx, a.Log, a.Config.Retention) })
	defer pruning.Wait()
	defer stop()
	return delivery.Run(ctx, delivery.Parts{
		Config: a.Config, DB: a.DB, Ledger: a.Ledger, Queue: a.queue, Registry: a.Registry, Client: a.client,
		Log: a.Log, Metrics: a.Metrics, Tracer: a.Tracer,
	})
}
