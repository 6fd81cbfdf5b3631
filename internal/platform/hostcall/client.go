// Package hostcall is the only way that Govern calls a host: a POST to a guarded
// address, directly or through the operator's proxy, with no redirect.
package hostcall

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// staleWithin is how soon a dead connection shows itself. A request that breaks
// later had reached the host, and its proposal may have been withdrawn since.
const staleWithin = time.Second

// Target is where to send a request, and the secrets that go with it.
type Target struct {
	URL            string
	Key            string
	SigningSecrets []SigningSecret
}

// Client calls hosts.
type Client struct {
	timeout time.Duration
	proxy   *proxy // nil if hosts are dialled directly

	secure, plain, plainHTTP2 route
	http2Only                 sync.Map // the http addresses that were found to need plainHTTP2
}

// NewClient returns a client that gives each whole request the timeout. With a
// nil proxyURL it dials hosts directly, whatever the environment says.
func NewClient(guard Guard, proxyURL *url.URL, timeout time.Duration, concurrency int) *Client {
	c := &Client{timeout: timeout, proxy: newProxy(proxyURL, guard, timeout)}
	newRoute := func(secure bool, protocols http.Protocols) route {
		transport := newTransport(protocols, timeout, concurrency)
		if c.proxy != nil {
			c.proxy.carry(transport)
		} else {
			transport.DialContext = guard.dialer(secure, timeout).DialContext
		}
		return route{transport}
	}
	var negotiated, http1, http2 http.Protocols
	negotiated.SetHTTP1(true)
	negotiated.SetHTTP2(true)
	http1.SetHTTP1(true)
	http2.SetUnencryptedHTTP2(true)
	c.secure, c.plain, c.plainHTTP2 = newRoute(true, negotiated), newRoute(false, http1), newRoute(false, http2)
	return c
}

// Close closes the idle connections.
func (c *Client) Close() {
	for _, r := range []route{c.secure, c.plain, c.plainHTTP2} {
		r.transport.CloseIdleConnections()
	}
}

// Post sends a JSON body that the host may safely get twice, and reads at most
// replyLimit bytes of the reply. If the connection that it reuses proves dead, it
// sends the body again on a new one, since the other idle ones may be dead too.
func (c *Client) Post(ctx context.Context, to Target, header http.Header, body []byte, replyLimit int) Reply {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	call, started := newCall(to, header, body, replyLimit), time.Now()
	route := c.routeTo(call.url)
	reply := c.send(ctx, call, route.pooled)
	// Some servers say 408 as they close an idle connection.
	unanswered := reply.StatusCode == 0 || reply.StatusCode == http.StatusRequestTimeout
	if unanswered && reply.reused && time.Since(started) < staleWithin {
		reply = c.send(ctx, call, route.fresh)
	}
	if c.changeVersion(ctx, call.url, route, reply) {
		reply = c.send(ctx, call, c.routeTo(call.url).fresh)
	}
	return reply
}

// PostOnce is Post for a body that must never arrive twice. It always opens a new
// connection: when a reused one breaks, nothing shows whether the host had the request.
func (c *Client) PostOnce(ctx context.Context, to Target, header http.Header, body []byte, replyLimit int) Reply {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	call := newCall(to, header, body, replyLimit)
	route := c.routeTo(call.url)
	reply := c.send(ctx, call, route.fresh)
	if c.changeVersion(ctx, call.url, route, reply) {
		reply.Failure = OtherVersion
	}
	return reply
}

// A call is a request that is ready to send.
type call struct {
	url        *url.URL
	header     http.Header
	body       []byte
	replyLimit int
}

func newCall(to Target, header http.Header, body []byte, replyLimit int) call {
	if to.Key != "" { // the sink check sends one request without
		header.Set("Authorization", "Bearer "+to.Key)
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept-Encoding", "gzip")
	header.Set("User-Agent", "Govern")
	u, _ := url.Parse(to.URL)
	// An empty URL is refused as it is sent, so one that does not parse fails like any other call.
	return call{cmp.Or(u, &url.URL{}), header, body, replyLimit}
}

func (c *Client) send(ctx context.Context, call call, roundTrip func(*http.Request) (*http.Response, error)) Reply {
	if c.proxy != nil && c.proxy.check(ctx, call.url) != nil {
		return Reply{Failure: Forbidden}
	}
	ctx, progress := watch(ctx)
	// It has no GetBody, with which net/http would repeat it by rules of its own.
	request := &http.Request{
		Method: http.MethodPost, URL: call.url, Header: call.header,
		Body: io.NopCloser(bytes.NewReader(call.body)), ContentLength: int64(len(call.body)),
	}
	response, err := roundTrip(request.WithContext(ctx))
	if err != nil {
		// A timeout closes the connection, and must not be taken for a break.
		failure := classify(cmp.Or(ctx.Err(), err))
		return Reply{Failure: progress.explain(failure, c.proxy != nil), reused: progress.reused.Load()}
	}
	defer response.Body.Close()
	// After a 101 the body is the raw connection, which no longer heeds the context.
	defer context.AfterFunc(ctx, func() { _ = response.Body.Close() })()

	reply := readReply(ctx, response, call.replyLimit)
	reply.reused = progress.reused.Load()
	if c.proxy != nil && call.url.Scheme == "http" {
		return c.proxy.relayed(reply)
	}
	return reply
}
