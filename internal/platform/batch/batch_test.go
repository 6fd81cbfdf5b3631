package batch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
)

var errBadItem = errors.New("a bad item")

// doubler takes a second for each batch, which fails if it has a negative item.
type doubler struct {
	Batcher[int, int]
	seen    sync.Mutex
	batches [][]int
}

func newDoubler() *doubler {
	d := new(doubler)
	d.Run = func(ctx context.Context, items []int) (doubled []int, _ error) {
		d.seen.Lock()
		d.batches = append(d.batches, items)
		d.seen.Unlock()
		if time.Sleep(time.Second); slices.Min(items) < 0 {
			return nil, errBadItem
		}
		for _, item := range items {
			doubled = append(doubled, 2*item)
		}
		return doubled, ctx.Err()
	}
	return d
}

type answer struct {
	result int
	err    error
}

// submit hands in the items in order, each from a goroutine of its own.
func (d *doubler) submit(ctx context.Context, items ...int) (wait func() []answer) {
	answers := make([]answer, len(items))
	var callers sync.WaitGroup
	for i, item := range items {
		callers.Go(func() { answers[i].result, answers[i].err = d.Do(ctx, item) })
		synctest.Wait()
	}
	return func() []answer {
		callers.Wait()
		return answers
	}
}

func (d *doubler) wantSizes(t *testing.T, want ...int) {
	t.Helper()
	var sizes []int
	for _, batch := range d.batches {
		sizes = append(sizes, len(batch))
	}
	if !slices.Equal(sizes, want) {
		t.Errorf("the batches have %v items, want %v", sizes, want)
	}
}

func bubble(t *testing.T, test func(*testing.T, *doubler)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newDoubler()) })
}

func TestLaterItemsShareTheNextBatch(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		began := time.Now()
		if got := d.submit(t.Context(), 1, 2, 3, 4)(); !slices.Equal(got, []answer{{2, nil}, {4, nil}, {6, nil}, {8, nil}}) {
			t.Errorf("got %v", got)
		}
		if d.wantSizes(t, 1, 3); time.Since(began) != 2*time.Second {
			t.Errorf("two batches took %s, so something waited for a timer", time.Since(began))
		}
	})
}

func TestBatchIsBoundedByCount(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.submit(t.Context(), make([]int, 1+maxItems+5)...)()
		d.wantSizes(t, 1, maxItems, 5)
	})
}

func TestBatchIsBoundedByBytes(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.Size = func(item int) int { return item }
		d.submit(t.Context(), 0, maxBytes/2, maxBytes/2, 2*maxBytes, 1)()
		d.wantSizes(t, 1, 2, 1, 1)
	})
}

func TestFullInboxRefusesAndThenRecovers(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		wait := d.submit(t.Context(), 1)
		for range maxWaiting - 1 { // without the cost of a goroutine each
			if _, err := d.admit(t.Context(), &call[int, int]{done: make(chan struct{})}); err != nil {
				t.Fatal(err)
			}
		}
		if got := d.submit(t.Context(), 2, 3)(); got[0].err != nil || govern.CodeOf(got[1].err) != govern.CodeOverloaded {
			t.Errorf("got %v, want the last place taken and the next caller refused", got)
		}
		wait()
		if got, err := d.Do(t.Context(), 4); got != 8 || err != nil {
			t.Errorf("after the load: %d and %v", got, err)
		}
	})
}

func TestCallerWhoLeavesAffectsNoOther(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		leaving, leave := context.WithCancel(t.Context())
		left, stayed := d.submit(leaving, 1, 2), d.submit(t.Context(), 3)
		leave()
		if got := slices.Concat(left(), stayed()); !slices.Equal(got, []answer{{2, nil}, {0, context.Canceled}, {6, nil}}) {
			t.Errorf("got %v, want only the item that had not started dropped", got)
		}
		d.wantSizes(t, 1, 1)
	})
}

func TestBadItemFailsAlone(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.Isolate = func(err error) bool { return errors.Is(err, errBadItem) }
		if got := d.submit(t.Context(), 1, 2, -3, 4)(); !slices.Equal(got, []answer{{2, nil}, {4, nil}, {0, errBadItem}, {8, nil}}) {
			t.Errorf("got %v", got)
		}
		d.wantSizes(t, 1, 3, 1, 1, 1)
	})
}

func TestBatchThatMayHaveCommittedIsNotRunAgain(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.Isolate = func(error) bool { return false }
		if got := d.submit(t.Context(), 1, 2, -3)(); !slices.Equal(got, []answer{{2, nil}, {0, errBadItem}, {0, errBadItem}}) {
			t.Errorf("got %v", got)
		}
		d.wantSizes(t, 1, 2)
	})
}

func TestBatcherOutlivesAPanicAndAHang(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		double := d.Run
		d.Run = func(context.Context, []int) ([]int, error) { panic("oops") }
		if _, err := d.Do(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "oops") {
			t.Errorf("a panic gives %v", err)
		}
		d.Run = func(ctx context.Context, _ []int) ([]int, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		began := time.Now()
		if _, err := d.Do(t.Context(), 1); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != deadline.Short {
			t.Errorf("a hang gives %v after %s", err, time.Since(began))
		}
		d.Run = double
		if got, err := d.Do(t.Context(), 1); got != 2 || err != nil {
			t.Errorf("afterwards: %d and %v", got, err)
		}
	})
}

func TestCrowdStartsASecondBatchButNoThird(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.Overlaps = true
		began := time.Now()
		d.submit(t.Context(), make([]int, 1+2*overlapThreshold+3)...)()
		if d.wantSizes(t, 1, overlapThreshold, overlapThreshold+3); time.Since(began) != 2*time.Second {
			t.Errorf("three batches, two at once, took %s", time.Since(began))
		}
		synctest.Wait()
		if d.submit(t.Context(), 1)(); d.running != 0 {
			t.Errorf("%d batches are counted as running", d.running)
		}
	})
}

func TestLingerGathersUntilItsTimeOrAnAmpleBatch(t *testing.T) {
	bubble(t, func(t *testing.T, d *doubler) {
		d.Linger = time.Minute
		for _, c := range []struct {
			items int
			want  time.Duration
		}{{3, d.Linger + time.Second}, {lingerThreshold, time.Second}, {1, d.Linger + time.Second}} {
			began := time.Now()
			if d.submit(t.Context(), make([]int, c.items)...)(); time.Since(began) != c.want {
				t.Errorf("%d items took %s, want %s", c.items, time.Since(began), c.want)
			}
			synctest.Wait()
		}
		d.wantSizes(t, 3, lingerThreshold, 1)
	})
}
