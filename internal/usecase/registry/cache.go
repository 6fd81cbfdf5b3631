package registry

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/tonetify/govern/internal/platform/deadline"
)

const cacheSize = 8192

// cache is bounded, and loads a missing entry once for all who want it.
type cache[Value any] struct {
	entries *lru.Cache[string, Value]
	loads   *singleflight.Group
}

func newCache[Value any]() cache[Value] {
	entries, _ := lru.New[string, Value](cacheSize) // fails only for a size below 1
	return cache[Value]{entries, new(singleflight.Group)}
}

// get returns the cached value if it is still good, and otherwise loads it. Errors are not cached.
func (c cache[Value]) get(ctx context.Context, key string, good func(Value) bool, load func(context.Context) (Value, error)) (Value, error) {
	if value, found := c.entries.Get(key); found && good(value) {
		return value, nil
	}
	loaded, err, _ := c.loads.Do(key, func() (any, error) {
		// The load is shared, so it must not end with the caller who happened to start it.
		value, err := deadline.Promptly(context.WithoutCancel(ctx), load)
		if err == nil {
			c.entries.Add(key, value)
		}
		return value, err
	})
	value, _ := loaded.(Value)
	return value, err
}
