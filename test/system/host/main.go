// Command host is the system suite's host: a sink that fails on request, and reviewers and
// executors that keep a host's duties through crashes and lost replies. It logs all it does.
//
//	POST /deliveries   the sink
//	PUT  /sink         sets the sink's mode
//	GET  /reviews      how many reviews are unfinished
//	GET  /log          the audit.HostLog
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/script"
)

// maxReviewers bounds the host's load on the API.
const maxReviewers = 64

type host struct {
	apis       []string
	seed       uint64
	reviewers  chan struct{}
	unfinished atomic.Int64

	mu          sync.Mutex
	sink        script.Sink
	sinkChanged chan struct{}
	kept        map[string]bool
	log         audit.HostLog
}

func main() {
	seed := flag.Uint64("seed", 0, "decides where mishaps strike")
	flag.Parse()
	h := &host{
		apis:        flag.Args(),
		seed:        *seed,
		reviewers:   make(chan struct{}, maxReviewers),
		sinkChanged: make(chan struct{}),
		kept:        map[string]bool{},
		log:         audit.HostLog{Mishaps: map[string]int{}},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /deliveries", h.receive)
	mux.HandleFunc("PUT /sink", h.setSink)
	mux.HandleFunc("GET /reviews", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, h.unfinished.Load())
	})
	mux.HandleFunc("GET /log", func(w http.ResponseWriter, _ *http.Request) {
		h.record(func(l *audit.HostLog) { respond(w, l) })
	})
	server := http.Server{Addr: ":8080", Handler: mux, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func (h *host) record(change func(*audit.HostLog)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.log)
}

func (h *host) surprise(err error) {
	log.Print(err)
	h.record(func(l *audit.HostLog) { l.Surprises = append(l.Surprises, err.Error()) })
}

func respond(w http.ResponseWriter, v any) {
	if err := json.NewEncoder(w).Encode(v); err != nil {
		log.Print(err)
	}
}
