package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// forever is a delay that outlasts any attempt.
const forever = time.Hour

// behaviour is how a sink answers. The zero value is at once, with success.
type behaviour struct {
	delay time.Duration
	down  bool
}

// sink stands in for any number of hosts. It knows a proposal by its
// idempotency key, and never parses a body, to leave the cores to Govern.
type sink struct {
	server *httptest.Server

	mu        sync.Mutex
	behaviour behaviour
	tally     tally
	arrivals  map[string]time.Time
	awaited   map[string]chan time.Time
}

type tally struct {
	requests   int
	delivered  int
	duplicates int
}

func newSink() *sink {
	s := &sink{arrivals: map[string]time.Time{}, awaited: map[string]chan time.Time{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /sink", s.receive)
	mux.HandleFunc("POST /tool", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"advice":"refund"}`)
	})
	s.server = httptest.NewServer(mux)
	return s
}

func (s *sink) receive(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return
	}
	s.mu.Lock()
	b := s.behaviour
	s.tally.requests++
	s.mu.Unlock()

	if b.down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if b.delay > 0 && pause(r.Context(), b.delay) != nil {
		return
	}

	key := r.Header.Get("Idempotency-Key")
	s.mu.Lock()
	if _, repeat := s.arrivals[key]; repeat {
		s.tally.duplicates++
	} else {
		s.arrivals[key] = time.Now()
		s.tally.delivered++
		if waiter, ok := s.awaited[key]; ok {
			waiter <- s.arrivals[key]
			delete(s.awaited, key)
		}
	}
	s.mu.Unlock()
	fmt.Fprintf(w, `{"host_ref":"ref-%s"}`, key)
}

func (s *sink) behave(b behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

func (s *sink) counted() tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tally
}

func (s *sink) await(ctx context.Context, reached func(tally) bool) error {
	return until(ctx, func() (bool, error) { return reached(s.counted()), nil })
}

func (s *sink) awaitDelivered(ctx context.Context, n int) error {
	return s.await(ctx, func(t tally) bool { return t.delivered >= n })
}

// rate is how fast a count grows over the coming period.
func (s *sink) rate(ctx context.Context, period time.Duration, of func(tally) int) (quantity, error) {
	before, began := of(s.counted()), time.Now()
	err := pause(ctx, period)
	return perSecond(of(s.counted())-before, time.Since(began)), err
}

// arrival waits for a proposal, and says when it came.
func (s *sink) arrival(ctx context.Context, key string) (time.Time, error) {
	waiter := make(chan time.Time, 1)
	s.mu.Lock()
	if at, arrived := s.arrivals[key]; arrived {
		waiter <- at
	} else {
		s.awaited[key] = waiter
	}
	s.mu.Unlock()

	select {
	case at := <-waiter:
		return at, nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

func (s *sink) close() {
	s.server.CloseClientConnections()
	s.server.Close()
}
