//go:build upgrade

package upgrade_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// host serves every host's sink and tool. Until it is mended, it answers a delivery with the
// status that the proposal's payload asks for.
type host struct {
	url string

	mu       sync.Mutex
	mended   bool
	arrivals map[string][]arrival
}

// arrival is one POST to the sink.
type arrival struct {
	header http.Header
	body   []byte
}

func startHost(t *testing.T) *host {
	t.Helper()
	h := &host{arrivals: map[string][]arrival{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /sink", h.receive)
	mux.HandleFunc("POST /advisor", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"advice": "refund"}`) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *host) receive(w http.ResponseWriter, r *http.Request) {
	var delivery struct {
		ID      string
		Payload struct{ Answer int }
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &delivery) != nil {
		http.Error(w, "no proposal", http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.arrivals[delivery.ID] = append(h.arrivals[delivery.ID], arrival{r.Header, body})
	if !h.mended && delivery.Payload.Answer != http.StatusOK {
		http.Error(w, "not today", delivery.Payload.Answer)
		return
	}
	fmt.Fprintf(w, `{"host_ref": "review-%s"}`, delivery.ID)
}

func (h *host) mend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.mended = true
}

func (h *host) arrivalsOf(id string) []arrival {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.arrivals[id])
}
