package share_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/platform/share"
)

const limit = 8

// serve returns a way to connect to a server that keeps limit connections. It admits
// a request to /wait, sends its header at once, and ends its body when finish is closed.
func serve(t *testing.T, finish <-chan struct{}) (connect func() peer) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	requests := share.NewBudget(4)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/wait" {
			return
		}
		release, admitted := requests.Admit(r.Context(), caller(1, 1))
		if !admitted {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer release()
		_ = http.NewResponseController(w).Flush()
		<-finish
	})}
	go func() { _ = share.Serve(server, listener, limit) }()
	t.Cleanup(func() { _ = server.Close() })
	return func() peer {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(45 * time.Second))
		return peer{conn, t}
	}
}

type peer struct {
	net.Conn
	t *testing.T
}

// get returns the reply's body without reading it.
func (p peer) get(path string, status int) io.Reader {
	p.t.Helper()
	fmt.Fprintf(p, "GET %s HTTP/1.1\r\nHost: govern\r\n\r\n", path)
	response, err := http.ReadResponse(bufio.NewReader(p), nil) //nolint:bodyclose // the connection is closed
	if err != nil || response.StatusCode != status {
		p.t.Fatalf("GET %s: got %v and %v, want %d", path, response, err, status)
	}
	return response.Body
}

func (p peer) wantClosed() {
	p.t.Helper()
	if _, err := io.ReadAll(p); errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatal("the connection is still open")
	}
}

func TestIdleAndSilentConnectionsMakeWayAndAdmittedOnesDoNot(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	connect := serve(t, finish)
	var waits []io.Reader
	for range 3 {
		waits = append(waits, connect().get("/wait", http.StatusOK))
	}
	refused, idle, silent, dripping := connect(), connect(), connect(), connect()
	refused.get("/wait", http.StatusServiceUnavailable)
	idle.get("/", http.StatusOK)
	fmt.Fprint(dripping, "GET / HT")

	for range 3 * limit {
		connect().get("/", http.StatusOK)
	}
	for _, p := range []peer{refused, idle, silent, dripping} {
		p.wantClosed()
	}
	close(finish)
	for _, body := range waits {
		if _, err := io.ReadAll(body); err != nil {
			t.Errorf("an admitted request was cut off: %v", err)
		}
	}
}

func TestAConnectionInUseStaysAndClosedOnesDoNotCount(t *testing.T) {
	t.Parallel()
	connect := serve(t, nil)
	busy := connect()
	for range 3 * limit {
		busy.get("/", http.StatusOK)
		connect().get("/", http.StatusOK)
	}

	connect = serve(t, nil)
	idle := connect()
	for range 3 * limit {
		brief := connect()
		fmt.Fprint(brief, "GET / HTTP/1.0\r\n\r\n")
		brief.wantClosed()
	}
	idle.get("/", http.StatusOK)
}

func TestLargeHeadersTakeMorePlaces(t *testing.T) {
	t.Parallel()
	connect := serve(t, nil)
	idle := connect()
	idle.get("/", http.StatusOK)
	fmt.Fprint(connect(), "GET / HTTP/1.1\r\nCookie: ", strings.Repeat("x", 60<<10))
	idle.wantClosed()
}
