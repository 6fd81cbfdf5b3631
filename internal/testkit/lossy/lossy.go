// Package lossy is a proxy for tests that loses the requests and replies that it is told to.
package lossy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"testing"
)

// A Fault handles one request in place of the server, which it may call.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Pass is no fault.
func Pass(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }

// LoseRequest breaks the connection before the server sees the request.
func LoseRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// LoseReply breaks the connection after the server has answered.
func LoseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// SendTwice sends the request again, and passes on only the second reply.
func SendTwice(w http.ResponseWriter, r *http.Request, server http.Handler) {
	body, _ := io.ReadAll(r.Body)
	for _, w := range []http.ResponseWriter{httptest.NewRecorder(), w} {
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	}
}

// Answer replies without asking the server. The header is names and values in turn.
func Answer(status int, body string, header ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i+1 < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

// A Proxy tells requests apart by their step: the last element of the path, such as "redeem".
type Proxy struct {
	URL string

	mu      sync.Mutex
	planned map[string][]Fault
	seen    map[string]int
}

// Start runs a proxy to serverURL until the test ends.
func Start(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	target, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	server := httputil.NewSingleHostReverseProxy(target)
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }

	p := &Proxy{planned: map[string][]Fault{}, seen: map[string]int{}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.next(path.Base(r.URL.Path))(w, r, server)
	}))
	t.Cleanup(front.Close)
	p.URL = front.URL
	return p
}

// Plan sets the faults for a step's next requests, one each, in place of any that are left.
func (p *Proxy) Plan(step string, faults ...Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned[step] = faults
}

// Seen counts a step's requests so far.
func (p *Proxy) Seen(step string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen[step]
}

func (p *Proxy) next(step string) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[step]++
	faults := p.planned[step]
	if len(faults) == 0 {
		return Pass
	}
	p.planned[step] = faults[1:]
	return faults[0]
}
