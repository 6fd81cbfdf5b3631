package hostcall

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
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

func postOnce(t *testing.T, client *Client, url string) Reply {
	return client.PostOnce(t.Context(), Target{URL: url, Key: "key"}, http.Header{}, []byte("{}"), replyLimit)
}

func newClient() *Client { return NewClient(loopback, nil, time.Minute, 1) }

func TestPostNamesEachFailure(t *testing.T) {
	t.Parallel()
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	breaking := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	gone := httptest.NewServer(nil)
	gone.Close()

	patient := newClient()
	for _, send := range []func(*testing.T, *Client, string) Reply{post, postOnce} {
		for want, got := range map[Failure]Reply{
			Refused:  send(t, patient, gone.URL),
			Broken:   send(t, patient, breaking),
			NotTLS:   send(t, patient, strings.Replace(breaking, "http", "https", 1)),
			TimedOut: send(t, NewClient(loopback, nil, 50*time.Millisecond, 1), hanging),
			// By name, so that only the dial can refuse it.
			Forbidden: send(t, NewClient(nil, nil, time.Minute, 1), strings.Replace(breaking, "127.0.0.1", "localhost", 1)),
		} {
			if got.OK() || got.Problem() != want.withMend() {
				t.Errorf("got %+v, want %q", got, want)
			}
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
	if got := post(t, newClient(), endless); !got.OK() || got.Whole || len(got.Body) > replyLimit+1 {
		t.Errorf("got %d with %d bytes, whole: %t", got.StatusCode, len(got.Body), got.Whole)
	}
}
