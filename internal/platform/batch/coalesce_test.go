package batch

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestCoalescerSendsAtOnceAndThenAfterEachPause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var sent []string
		c := Coalescer[string]{Send: func(_ context.Context, signals []string) time.Duration {
			slices.Sort(signals)
			sent = append(sent, fmt.Sprint(time.Since(began), signals))
			return time.Second
		}}
		c.Flush()
		c.Add("a")
		synctest.Wait()
		c.Add("b", "a", "b")
		c.Flush()
		c.Add()
		time.Sleep(time.Minute)
		c.Add("c")
		c.Flush()
		if want := []string{"0s [a]", "1s [a b]", "1m2s [c]"}; !slices.Equal(sent, want) {
			t.Errorf("sent %q, want %q", sent, want)
		}
	})
}
