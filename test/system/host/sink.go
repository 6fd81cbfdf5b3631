package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/script"
)

const slowReply = 5 * time.Second

type delivery struct {
	ID             string          `json:"id"`
	Host           string          `json:"host"`
	Payload        json.RawMessage `json:"payload"`
	PermitRequired bool            `json:"permit_required"`
}

func (h *host) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The worker died in mid-request.
	}
	var d delivery
	if err := json.Unmarshal(body, &d); err != nil || r.Header.Get("Authorization") != "Bearer "+script.Key(d.Host) {
		h.surprise(fmt.Errorf("a delivery with a broken body or the wrong key: %q", body))
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	mode, changed := h.modeFor(from)
	h.arrive(d, audit.Arrival{
		ProposalID: d.ID,
		Payload:    string(d.Payload),
		Digest:     fmt.Sprintf("%x", sha256.Sum256(append(body, r.Header.Get("Idempotency-Key")...))),
		From:       from,
		At:         time.Now(),
		Kept:       mode != script.Failing && mode != script.Stalling,
	})

	switch mode {
	case script.Failing:
		// Govern reads a 500 as one proposal's trouble and a 503 as an outage.
		w.WriteHeader([]int{http.StatusInternalServerError, http.StatusServiceUnavailable}[rand.N(2)])
	case script.Stalling:
		<-changed
		w.WriteHeader(http.StatusServiceUnavailable)
	case script.Losing:
		panic(http.ErrAbortHandler)
	case script.Slow:
		time.Sleep(slowReply)
		fallthrough
	case script.Healthy:
		respond(w, map[string]string{"host_ref": "review-" + d.ID})
	}
}

// arrive starts a new proposal's review at once, so its facts race the sink's reply.
func (h *host) arrive(d delivery, arrival audit.Arrival) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log.Arrivals = append(h.log.Arrivals, arrival)
	if !arrival.Kept || h.kept[d.ID] {
		return
	}
	h.kept[d.ID] = true
	h.unfinished.Add(1)
	go func() {
		defer h.unfinished.Add(-1)
		h.reviewers <- struct{}{}
		defer func() { <-h.reviewers }()
		if err := h.review(d); err != nil {
			h.surprise(fmt.Errorf("review %s: %w", d.ID, err))
		}
	}()
}

func (h *host) modeFor(ip string) (script.Mode, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sink.Mode == "" || h.sink.From != "" && h.sink.From != ip {
		return script.Healthy, nil
	}
	return h.sink.Mode, h.sinkChanged
}

func (h *host) setSink(w http.ResponseWriter, r *http.Request) {
	var sink script.Sink
	if err := json.NewDecoder(r.Body).Decode(&sink); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.sinkChanged)
	h.sink, h.sinkChanged = sink, make(chan struct{})
	respond(w, sink)
}
