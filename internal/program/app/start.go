package app

import (
	"context"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const startPause = 500 * time.Millisecond

// awaitDatabase returns once the process can work, or ctx ends. It waits for a database that
// is away, and logs why. It fails for what waiting would not mend, such as a wrong password or a missing key.
func (a *App) awaitDatabase(ctx context.Context) error {
	var logged *postgres.Trouble
	err := retry.Constant(ctx, startPause, func(ctx context.Context) error {
		err := a.DB.Check(ctx)
		if err == nil {
			err = registry.CheckEncryptionKeys(ctx, a.DB.Store, a.Config.Keyring)
		}
		trouble := postgres.TroubleOf(err)
		if trouble == nil || !trouble.Passing || ctx.Err() != nil {
			return err
		}
		if trouble != logged {
			a.Log.WarnContext(ctx, "waiting for the database", "reason", trouble.Reason, "mend", trouble.Mend, "error", err)
			logged = trouble
		}
		return retry.RetryableError(err)
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the process was told to stop, which is no failure
	}
	return err
}
