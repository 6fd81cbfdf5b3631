package delivery

import (
	"testing"
	"time"
)

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	t.Parallel()
	const century = 100 * 365 * 24 * time.Hour
	for _, c := range []struct {
		base, limit time.Duration
		failures    int
		least, most time.Duration
	}{
		{time.Second, time.Hour, 1, 800 * time.Millisecond, 1200 * time.Millisecond},
		{time.Second, time.Hour, 2, 1600 * time.Millisecond, 2400 * time.Millisecond},
		{time.Second, time.Hour, 11, 819 * time.Second, 1229 * time.Second},
		{time.Second, time.Hour, 13, 40 * time.Minute, time.Hour},
		{time.Second, time.Hour, 1 << 30, 40 * time.Minute, time.Hour},
		{time.Hour, time.Hour, 1, 40 * time.Minute, time.Hour},
		{time.Millisecond, time.Millisecond, 3, time.Millisecond / 2, time.Millisecond},
		{time.Millisecond, century, 1000, century / 2, century},
		{century, century, 1000, century / 2, century},
	} {
		seen := map[time.Duration]bool{}
		for range 200 {
			delay := backoff(c.base, c.limit, c.failures)
			if seen[delay] = true; delay < c.least || delay > c.most {
				t.Fatalf("%+v: got %s", c, delay)
			}
		}
		if len(seen) < 10 {
			t.Errorf("%+v: only %d different delays, so retries would come in waves", c, len(seen))
		}
	}
}
