package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// largest leaves room in a 1 MiB request for the fields around the payload.
const largest = 1<<20 - 1<<10

func payloads(ctx context.Context, r *rig) error {
	if _, err := r.warmWorker(ctx, busyHost); err != nil {
		return err
	}
	for _, run := range []struct {
		label            string
		size, callers, n int
	}{
		{"200 B", 200, clients, 15_000},
		{"1 KiB", 1 << 10, clients, 15_000},
		{"64 KiB", 64 << 10, clients, 2000},
		{"1 MiB", largest, 8, 150},
	} {
		rate, err := r.stream(ctx, run.callers, r.scaled(run.n), newPayload(run.size), r.host)
		if err != nil {
			return err
		}
		r.record("end to end, "+run.label, rate, noTarget)
	}
	return nil
}

func overload(ctx context.Context, r *rig) error {
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	before := r.host.sink.counted().delivered
	content := newPayload(largest)
	var stored, refused, other atomic.Int64
	if _, err := together(ctx, 256, max(256, r.scaled(1024)), func(ctx context.Context, _ int) error {
		_, err := r.propose(ctx, r.host, content)
		if answer, ok := errors.AsType[*refusal](err); ok && answer.status == http.StatusServiceUnavailable {
			refused.Add(1)
			return pause(ctx, time.Second) // as Retry-After asks
		}
		if err == nil {
			stored.Add(1)
		} else if other.Add(1) == 1 {
			progress("first other answer: %v", err)
		}
		return ctx.Err()
	}); err != nil {
		return err
	}
	if err := r.host.sink.awaitDelivered(ctx, before+int(stored.Load())); err != nil {
		return err
	}
	r.record("stored and delivered", count(int(stored.Load())), atLeast(1))
	r.record("refused with 503", count(int(refused.Load())), noTarget)
	r.record("any other answer, or none", count(int(other.Load())), atMost(0))
	return r.recordPeakMemory(atMost(512), r.api, worker)
}

// wholeLoop has each caller be one proposal's agent and host in turn.
func wholeLoop(ctx context.Context, r *rig) error {
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	loops := make(durations, r.scaled(8000))
	took, err := together(ctx, 2*clients, len(loops), func(ctx context.Context, i int) error {
		began := time.Now()
		p, err := r.propose(ctx, r.host, typicalPayload)
		if err != nil {
			return err
		}
		if _, err := r.host.sink.arrival(ctx, p.key); err != nil {
			return err
		}
		err = errors.Join(
			r.callBack(ctx, r.host, p, "accepted"),
			r.callBack(ctx, r.host, p, "executed"),
			r.get(ctx, r.agentKey, p.path(), nil),
		)
		loops[i] = time.Since(began)
		return err
	})
	if err != nil {
		return err
	}
	r.record("create, delivery, two callbacks and a read", perSecond(len(loops), took), noTarget)
	r.record("one whole loop, p50", loops.p50(), noTarget)
	r.record("one whole loop, p99", loops.p99(), noTarget)
	return r.recordPeakMemory(atMost(96), r.api, worker)
}

func manyHosts(ctx context.Context, r *rig) error {
	hosts := make([]host, r.scaled(1000))
	if _, err := together(ctx, 4, len(hosts), func(ctx context.Context, i int) (err error) {
		hosts[i], err = r.register(ctx, fmt.Sprint("host-", i), r.host.sink)
		return err
	}); err != nil {
		return err
	}
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	busy, quiet := hosts[:len(hosts)/10], hosts[len(hosts)/10:]

	one, err := r.stream(ctx, clients, r.scaled(10_000), typicalPayload, r.host)
	if err != nil {
		return err
	}
	spread, err := r.stream(ctx, clients, r.scaled(10_000), typicalPayload, busy...)
	if err != nil {
		return err
	}
	r.record("end to end, one host", one, noTarget)
	r.record(fmt.Sprintf("end to end, %d hosts against one", len(busy)), spread.over(one), atLeast(0.5))

	if err := pause(ctx, quietAfter); err != nil {
		return err
	}
	idle, err := coreShare(ctx, r.scaledTime(5*time.Second), worker.pid())
	if err != nil {
		return err
	}
	r.record(fmt.Sprintf("worker with %d idle hosts", len(hosts)), idle, atMost(2))

	first, err := r.latencies(ctx, 20, min(len(quiet), r.scaled(100)), quiet...)
	if err != nil {
		return err
	}
	r.record("a quiet host's first proposal, p50", first.p50(), noTarget)
	r.record("a quiet host's first proposal, p99", first.p99(), atMost(50))
	return nil
}

// moreWorkers adds workers to one backlog, and counts arrivals over a period
// after each has had a moment to fill its slots.
func moreWorkers(ctx context.Context, r *rig) error {
	const (
		delay     = 200 * time.Millisecond
		settle    = time.Second
		perWorker = 32 * float64(time.Second/delay) // the most that the default concurrency allows
	)
	period := r.scaledTime(4 * time.Second)
	backlog := int((1 + 2 + 4) * perWorker * (period + 2*settle).Seconds())
	sink := r.host.sink
	sink.behave(behaviour{delay: delay})
	if _, err := r.create(ctx, r.host, backlog); err != nil {
		return err
	}

	var rates []quantity
	for _, added := range []int{1, 1, 2} {
		for range added {
			if _, err := r.startWorker(ctx); err != nil {
				return err
			}
		}
		if err := pause(ctx, settle); err != nil {
			return err
		}
		rate, err := sink.rate(ctx, period, func(t tally) int { return t.delivered })
		if err != nil {
			return err
		}
		rates = append(rates, rate)
	}
	sink.behave(behaviour{})
	if err := r.awaitRecorded(ctx); err != nil {
		return err
	}
	r.record("one worker", rates[0], noTarget)
	r.record("two workers against one", rates[1].over(rates[0]), atLeast(1.9))
	r.record("four workers against one", rates[2].over(rates[0]), atLeast(3.6))
	r.record("duplicates", count(sink.counted().duplicates), atMost(0))
	return nil
}
