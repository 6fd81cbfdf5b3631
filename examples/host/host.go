// Package host is a small ticket shop that keeps a Govern host's duties.
//
// It keeps one review for each proposal, shows it to a person, reports the
// decision, revalidates, refunds through a permit and sends the receipt.
//
// It leaves out two things that a real host needs. Its reviews and refunds are
// in memory, where yours belong in a database; and its page has no login.
package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/tonetify/govern/client"
)

// The paths that examples/registration.json gives to Govern.
const (
	SinkPath    = "/api/tonetify/action-proposals"
	AdvisorPath = "/api/tonetify/tools/event_advisor"
)

// Config connects a [Host] to Govern.
type Config struct {
	GovernURL string
	// Key is the key of the sink and the tool, and so also the callback key.
	Key string
	// SigningSecret, if set, makes the sink require signed deliveries.
	SigningSecret string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A Host is an [http.Handler] for the sink, the tool and the review page.
type Host struct {
	http.Handler

	govern  *client.Client
	log     *slog.Logger
	reviews reviews
	shop    shop
	outages sync.Map // idempotency keys; see FailFirstAttempt

	// Work that outlives a request runs under lifetime, and counts in work.
	lifetime context.Context //nolint:containedctx // It spans New to Close.
	stop     context.CancelFunc
	starting sync.Mutex
	work     sync.WaitGroup
}

// New starts a host. Call [Host.Close] to stop it.
func New(cfg Config) (*Host, error) {
	govern, err := client.New(cfg.GovernURL, cfg.Key)
	if err != nil {
		return nil, err
	}
	h := &Host{govern: govern, log: cmp.Or(cfg.Logger, slog.Default())}

	keys := []string{cfg.Key}
	sink, err := client.SinkHandler(client.Auth{Keys: keys, SigningSecret: cfg.SigningSecret}, h.reviews.open)
	if err != nil {
		return nil, fmt.Errorf("sink: %w", err)
	}
	advisor, err := client.ToolHandler(keys, advise)
	if err != nil {
		return nil, fmt.Errorf("event_advisor: %w", err)
	}

	mux := http.NewServeMux()
	mux.Handle("POST "+SinkPath, h.withOutages(sink))
	mux.Handle("POST "+AdvisorPath, advisor)
	mux.HandleFunc("GET /{$}", h.showPage)
	mux.HandleFunc("GET /style.css", showStyle)
	mux.HandleFunc("POST /reviews/{proposal}/accept", h.handleDecision(client.StatusAccepted))
	mux.HandleFunc("POST /reviews/{proposal}/dismiss", h.handleDecision(client.StatusRejected))
	// Without this, any site that the reviewer visits could press Accept.
	h.Handler = http.NewCrossOriginProtection().Handler(mux)

	h.lifetime, h.stop = context.WithCancel(context.Background())
	h.spawn(h.followExpiries)
	return h, nil
}

// Close stops the host's background work and waits for it. A receipt that is on
// its way gets the client's retry window to arrive.
func (h *Host) Close() {
	h.starting.Lock()
	h.stop()
	h.starting.Unlock()
	h.work.Wait()
}

// spawn runs job in the background. The channel closes when the job ends, or at
// once if the host is closed.
func (h *Host) spawn(job func(context.Context)) <-chan struct{} {
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.lifetime.Err() != nil {
		return h.lifetime.Done()
	}
	done := make(chan struct{})
	h.work.Go(func() {
		defer close(done)
		job(h.lifetime)
	})
	return done
}
