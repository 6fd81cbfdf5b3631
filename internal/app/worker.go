package app

import (
	"context"

	"github.com/tonetify/govern/internal/delivery"
)

// RunWorker delivers until ctx ends, and then until the attempts in flight are recorded.
func (a *App) RunWorker(ctx context.Context) error {
	return delivery.Run(ctx, delivery.Parts{
		Config: a.Config, DB: a.DB, Ledger: a.Ledger, Queue: a.queue, Registry: a.Registry, Client: a.client,
		Log: a.Log, Metrics: a.Metrics, Tracer: a.Tracer,
	})
}
