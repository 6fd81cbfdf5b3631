package hostcall

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// forgetful is a server behind a NAT, which can forget every connection that is open.
type forgetful struct {
	*httptest.Server
	era, open, answered, lost atomic.Int64
}

type connKey struct{}

type eraConn struct {
	*net.TCPConn
	era int64
}

// newForgetful serves known connections with the handler, and does as lose says with the forgotten ones.
func newForgetful(t *testing.T, lose func(*net.TCPConn, *http.Request), handler http.HandlerFunc) *forgetful {
	f := new(forgetful)
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _ := r.Context().Value(connKey{}).(eraConn); conn.era != f.era.Load() {
			f.lost.Add(1)
			lose(conn.TCPConn, r)
			return
		}
		f.answered.Add(1)
		handler(w, r)
	}))
	f.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		tcp, _ := conn.(*net.TCPConn)
		return context.WithValue(ctx, connKey{}, eraConn{tcp, f.era.Load()})
	}
	f.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		f.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	f.Start()
	t.Cleanup(f.Close)
	return f
}

func answerAtOnce(http.ResponseWriter, *http.Request) {}

func TestDeadConnectionsFailNoCall(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*net.TCPConn, *http.Request){
		"reset":  func(conn *net.TCPConn, _ *http.Request) { _ = conn.SetLinger(0); conn.Close() },
		"closed": func(conn *net.TCPConn, _ *http.Request) { conn.Close() },
		"408": func(conn *net.TCPConn, _ *http.Request) {
			fmt.Fprint(conn, "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n")
			conn.Close()
		},
	} {
		const idle = 8
		var together, posts sync.WaitGroup
		together.Add(idle)
		var host *forgetful
		host = newForgetful(t, lose, func(http.ResponseWriter, *http.Request) {
			if host.era.Load() == 0 {
				together.Done()
				together.Wait()
			}
		})
		client := newClient()
		for range idle {
			posts.Go(func() { post(t, client, host.URL) })
		}
		posts.Wait()
		host.era.Add(1)

		if got := postOnce(t, client, host.URL); !got.OK() || host.lost.Load() != 0 {
			t.Errorf("%s: a single call got %+v, and %d were lost", name, got, host.lost.Load())
		}
		if got := post(t, client, host.URL); !got.OK() || host.lost.Load() > 1 || host.answered.Load() != idle+2 {
			t.Errorf("%s: got %+v, with %d lost and %d answered", name, got, host.lost.Load(), host.answered.Load())
		}
	}
}

func TestAnIdleConnectionIsClosedBeforeItCanFallSilent(t *testing.T) {
	t.Parallel()
	host := newForgetful(t, func(_ *net.TCPConn, r *http.Request) { <-r.Context().Done() }, answerAtOnce)
	client := NewClient(loopback, nil, 5*time.Second, 1)
	post(t, client, host.URL)
	for deadline := time.Now().Add(10 * time.Second); host.open.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	host.era.Add(1)
	if got := post(t, client, host.URL); !got.OK() {
		t.Errorf("got %+v", got)
	}
}

func TestARequestThatTheHostBrokeOffIsNotRepeated(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, second func(*testing.T, *Client, string) Reply
		breakAfter    time.Duration
	}{
		"a single call":                {postOnce, postOnce, 0},
		"a single call after a pooled": {post, postOnce, 0},
		"on a new connection":          {postOnce, post, 0},
		"after the host had worked":    {post, post, staleWithin},
	} {
		var requests atomic.Int64
		url, client := serve(t, func(http.ResponseWriter, *http.Request) {
			if requests.Add(1) == 2 {
				time.Sleep(c.breakAfter)
				panic(http.ErrAbortHandler)
			}
		}), newClient()
		if first, second := c.first(t, client, url), c.second(t, client, url); !first.OK() || second.Failure != Broken || requests.Load() != 2 {
			t.Errorf("%s: got %+v and %+v from %d requests", name, first, second, requests.Load())
		}
	}
}

func TestHTTP2OnlyHostOverTLS(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	url := serveTLS(t, ca.issue(t, nil), func(s *httptest.Server) {
		s.EnableHTTP2, s.Config.Protocols = true, new(http.Protocols)
		s.Config.Protocols.SetHTTP2(true)
		s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto, " ", r.TLS.DidResume) })
	})
	client := ca.trustedBy(newClient())
	if got := post(t, client, url); string(got.Body) != "HTTP/2.0 false" {
		t.Errorf("got %+v", got)
	}
	// Only a new connection resumes a session.
	for range 2 {
		if got := postOnce(t, client, url); string(got.Body) != "HTTP/2.0 true" || got.reused {
			t.Errorf("a single call got %+v", got)
		}
	}
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() {
			if got := postOnce(t, client, url); !got.OK() || got.reused {
				t.Errorf("one of many single calls got %+v", got)
			}
		})
	}
	calls.Wait()
}

func TestHTTP2OnlyHostInTheClear(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	host := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	host.Config.Protocols = new(http.Protocols)
	host.Config.Protocols.SetUnencryptedHTTP2(true)
	host.Start()
	defer host.Close()

	if got := post(t, newClient(), host.URL); !got.OK() || requests.Load() != 1 {
		t.Errorf("got %+v from %d requests", got, requests.Load())
	}
	client := newClient()
	if first, second := postOnce(t, client, host.URL), postOnce(t, client, host.URL); first.Failure != OtherVersion || !second.OK() || requests.Load() != 2 {
		t.Errorf("single calls got %+v and %+v", first, second)
	}
}

func TestHostThatGoesBackToHTTP1(t *testing.T) {
	t.Parallel()
	url, client := serve(t, answerAtOnce), newClient()
	client.http2Only.Store(url[len("http://"):], true)
	if got := post(t, client, url); !got.OK() {
		t.Errorf("got %+v", got)
	}
}
