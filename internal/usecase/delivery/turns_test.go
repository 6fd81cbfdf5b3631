package delivery

import (
	"testing"
	"testing/synctest"

	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/govern/outage"
)

func TestHangingHostLeavesMemoryForOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const large, concurrency = 1 << 20, 32
		w := &Worker{stopping: t.Context(), memory: semaphore.NewWeighted(workerBytes)}
		w.gates.concurrency = concurrency
		takeAll := func(hostID int64, size int) (ends []func()) {
			for {
				turns := w.gates.of(hostID).turns
				turns.observe(outage.Result{Route: outage.Route{}, Outcome: outage.Delivered}) // so that no attempt counts as stuck
				end, err := w.awaitTurn(turns, outage.Route{}, size, false)
				if err != nil {
					return ends
				}
				ends = append(ends, end)
			}
		}

		hanging := takeAll(1, large)
		if small := takeAll(1, 100); len(hanging) != hostBytes/large || len(hanging)+len(small) != concurrency {
			t.Errorf("one host got %d large turns and %d small, want its share of memory and then the rest of its slots", len(hanging), len(small))
		}
		total := len(hanging)
		for hostID := range int64(10) {
			total += len(takeAll(2+hostID, large))
		}
		if total != workerBytes/large {
			t.Errorf("all hosts got %d large turns, want %d", total, workerBytes/large)
		}

		hanging[0]()
		hanging[0]()
		if freed := takeAll(1, large); len(freed) != 1 {
			t.Errorf("ending one turn twice freed %d", len(freed))
		}
	})
}
