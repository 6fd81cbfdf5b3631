package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sethvargo/go-retry"
)

const (
	firstRetryDelay = 100 * time.Millisecond
	maxRetryDelay   = 5 * time.Second
	jitterPercent   = 25
)

// A pacer spaces out the repeats of one request.
type pacer struct {
	backoff  retry.Backoff
	retries  uint64
	deadline time.Time
}

func newPacer(window time.Duration) *pacer {
	backoff := retry.WithCappedDuration(maxRetryDelay, retry.NewExponential(firstRetryDelay))
	return &pacer{backoff: retry.WithJitterPercent(jitterPercent, backoff), deadline: time.Now().Add(window)}
}

// pauseAfter returns nil when it is time for the next try. If there is to be
// none, its error wraps failure.
func (p *pacer) pauseAfter(ctx context.Context, failure error) error {
	delay, _ := p.backoff(p.retries)
	p.retries++
	if refusal, ok := errors.AsType[*Error](failure); ok {
		delay = max(delay, refusal.RetryAfter)
	}
	if delay > time.Until(p.deadline) {
		return failure
	}
	err := sleep(ctx, delay)
	switch {
	case err == nil:
		return nil
	case errors.Is(failure, err):
		return failure
	default:
		return fmt.Errorf("%w (then %w)", failure, err)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
