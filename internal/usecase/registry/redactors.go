package registry

import (
	"context"
	"strconv"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

type cachedRedactor struct {
	hostcall.Redactor
	readAt time.Time
}

// Redactor finds every secret that a host has now, or has ever had. A key that Govern
// has retired may still work at the host, and then an agent could call the host with it.
func (r *Registry) Redactor(ctx context.Context, hostID int64) (hostcall.Redactor, error) {
	version, err := deadline.Promptly(ctx, func(ctx context.Context) (int64, error) { return r.db.Hot.HostVersion(ctx, hostID) })
	if err != nil {
		return hostcall.Redactor{}, err
	}
	return r.redactorAt(ctx, hostID, version)
}

// CallersRedactor is Redactor for a host that is calling, without a query for each
// call. It always knows the caller's own key, and the host's others within a second.
func (r *Registry) CallersRedactor(ctx context.Context, caller govern.Key) (hostcall.Redactor, error) {
	cached, err := r.redactors.get(ctx, caller.ID.String(),
		func(c cachedRedactor) bool { return time.Since(c.readAt) < keyRefreshAfter },
		func(ctx context.Context) (c cachedRedactor, err error) {
			c.readAt = time.Now()
			c.Redactor, err = r.Redactor(ctx, caller.Reach.HostID)
			return c, err
		})
	return cached.Redactor, err
}

func (r *Registry) redactorAt(ctx context.Context, hostID, version int64) (hostcall.Redactor, error) {
	key := strconv.FormatInt(hostID, 10) + "/" + strconv.FormatInt(version, 10)
	cached, err := r.redactors.get(ctx, key, func(cachedRedactor) bool { return true },
		func(ctx context.Context) (cachedRedactor, error) {
			credentials, err := r.db.Hot.HostCredentials(ctx, hostID)
			secrets := make([]string, len(credentials))
			for i, credential := range credentials {
				if secrets[i], err = r.open(credential); err != nil {
					return cachedRedactor{}, err
				}
			}
			return cachedRedactor{Redactor: hostcall.NewRedactor(secrets...)}, err
		})
	return cached.Redactor, err
}
