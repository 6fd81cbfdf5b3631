// Package hostcall is the only way that Govern calls a host: one POST to a
// guarded address, with no redirect, no proxy and no retry.
package hostcall

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

const maxHeaderBytes = 64 << 10

// Target is where to send a request, and the secrets that go with it.
type Target struct {
	URL            string
	Key            string
	SigningSecrets []SigningSecret
}

// Reply is how a request ended.
type Reply struct {
	StatusCode int // zero if there was no answer
	Body       []byte
	Whole      bool // the body was read to its end
	RetryAfter time.Duration
	Failure    Failure // why there was no answer, or no whole one
}

// OK reports whether the host answered 2xx.
func (r Reply) OK() bool { return r.StatusCode/100 == 2 }

// Client calls hosts.
type Client struct {
	timeout       time.Duration
	secure, plain *http.Transport
}

// NewClient returns a client that gives each whole request the timeout.
func NewClient(guard Guard, timeout time.Duration, concurrency int) *Client {
	transport := func(secure bool) *http.Transport {
		// The check is of the address dialled, after the lookup, so a name cannot be re-pointed past it.
		dialer := &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
			dialled, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return guard.Check(dialled.Addr(), secure)
		}}
		return &http.Transport{
			DialContext:            dialer.DialContext,
			TLSHandshakeTimeout:    timeout,
			MaxIdleConns:           max(1024, concurrency),
			MaxIdleConnsPerHost:    max(256, concurrency),
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: maxHeaderBytes,
			DisableCompression:     true,
		}
	}
	return &Client{timeout: timeout, secure: transport(true), plain: transport(false)}
}

// Close closes the idle connections.
func (c *Client) Close() {
	c.secure.CloseIdleConnections()
	c.plain.CloseIdleConnections()
}

// Post sends a JSON body with the target's key, and reads at most replyLimit bytes of the reply.
func (c *Client) Post(ctx context.Context, to Target, header http.Header, body []byte, replyLimit int) Reply {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.URL, bytes.NewReader(body))
	if err != nil {
		return Reply{Failure: classify(err)}
	}
	// With GetBody and an Idempotency-Key, net/http would repeat a request unseen.
	request.GetBody = nil
	request.Header = header
	if to.Key != "" { // the sink check sends one request without
		header.Set("Authorization", "Bearer "+to.Key)
	}
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "Govern")

	transport := c.plain
	if request.URL.Scheme == "https" {
		transport = c.secure
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Reply{Failure: classify(err)}
	}
	defer response.Body.Close()
	// After a 101 the body is the raw connection, which no longer heeds the context.
	defer context.AfterFunc(ctx, func() { _ = response.Body.Close() })()

	reply := Reply{StatusCode: response.StatusCode, RetryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	reply.Body, err = io.ReadAll(io.LimitReader(response.Body, int64(replyLimit)+1))
	reply.Whole = err == nil && len(reply.Body) <= replyLimit
	if err != nil {
		reply.Failure = classify(cmp.Or(ctx.Err(), err))
	}
	return reply
}
