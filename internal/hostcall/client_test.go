package hostcall

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const replyLimit = 1000

var loopback = Guard{netip.MustParsePrefix("127.0.0.0/8")}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func post(t *testing.T, client *Client, url string) Reply {
	t.Cleanup(client.Close)
	return client.Post(t.Context(), Target{URL: url, Key: "key"}, http.Header{"Idempotency-Key": {"1"}}, []byte("{}"), replyLimit)
}

func TestPostNamesEachFailure(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	breaking := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	gone := httptest.NewServer(nil)
	gone.Close()

	patient := NewClient(loopback, time.Minute, 1)
	for want, got := range map[Failure]Reply{
		Refused:   post(t, patient, gone.URL),
		Broken:    post(t, patient, breaking),
		Untrusted: post(t, patient, untrusted.URL),
		TimedOut:  post(t, NewClient(loopback, 50*time.Millisecond, 1), hanging),
		// By name, so that only the dial can refuse it.
		Forbidden: post(t, NewClient(nil, time.Minute, 1), strings.Replace(breaking, "127.0.0.1", "localhost", 1)),
	} {
		if got.OK() || got.Problem() != string(want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestPostReadsABoundedReply(t *testing.T) {
	t.Parallel()
	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	if got := post(t, NewClient(loopback, time.Minute, 1), endless); !got.OK() || got.Whole || len(got.Body) > replyLimit+1 {
		t.Errorf("got %d with %d bytes, whole: %t", got.StatusCode, len(got.Body), got.Whole)
	}
}

// Left to itself, net/http repeats a request whose reused connection breaks.
func TestPostIsNeverRepeatedUnseen(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	client := NewClient(loopback, time.Minute, 1)
	if first, second := post(t, client, url), post(t, client, url); !first.OK() || second.Failure != Broken || requests.Load() != 2 {
		t.Errorf("got %+v and %+v from %d requests", first, second, requests.Load())
	}
}
