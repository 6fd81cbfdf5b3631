package host

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// FailFirstAttempt makes the sink answer 503, once, to the proposal with this
// idempotency key, so that a demonstration can show Govern trying again.
func (h *Host) FailFirstAttempt(idempotencyKey string) {
	h.outages.Store(idempotencyKey, true)
}

func (h *Host) withOutages(sink http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, planned := h.outages.LoadAndDelete(r.Header.Get("Idempotency-Key")); planned {
			http.Error(w, "a planned outage", http.StatusServiceUnavailable)
			return
		}
		sink.ServeHTTP(w, r)
	})
}

// Accept presses Accept on the review page at baseURL, as a person would. The
// proposal must have been delivered.
func Accept(ctx context.Context, baseURL, proposalID string) error {
	form := baseURL + "/reviews/" + url.PathEscape(proposalID) + "/accept"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, form, http.NoBody)
	if err != nil {
		return fmt.Errorf("accept: %w", err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("accept: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("accept: the host answered %s", resp.Status)
	}
	return nil
}
