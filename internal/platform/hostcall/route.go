package hostcall

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/idna"
)

const (
	maxHeaderBytes = 64 << 10

	// maxIdle is far less than a NAT takes to forget a connection. One that then drops packets in
	// silence looks just like a slow host, so the only cure is never to reuse such a connection.
	maxIdle = 500 * time.Millisecond

	// tlsSessions is how many hosts' TLS sessions are kept, which makes a new connection cheap.
	tlsSessions = 1024

	// versionPatience is how long a server has to show which version of HTTP it speaks.
	versionPatience = 2 * time.Second
)

// A route is one way to speak to hosts.
type route struct{ transport *http.Transport }

// pooled sends a request over an idle connection if there is one, and keeps the connection.
func (r route) pooled(request *http.Request) (*http.Response, error) {
	return r.transport.RoundTrip(request)
}

// fresh sends a request over a connection of its own, which lasts until the request's context ends.
// A transport with DisableKeepAlives would not do: under HTTP/2, it lets concurrent requests share one.
func (r route) fresh(request *http.Request) (*http.Response, error) {
	ctx, u := request.Context(), request.URL
	conn, err := r.transport.NewClientConn(ctx, u.Scheme, net.JoinHostPort(asciiName(u), u.Port()))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	progressOf(ctx).connected.Store(true)
	request.Close = true
	return conn.RoundTrip(request)
}

// asciiName is a URL's host as net/http dials it.
func asciiName(u *url.URL) string {
	if ascii, err := idna.Lookup.ToASCII(u.Hostname()); err == nil {
		return ascii
	}
	return u.Hostname()
}

func newTransport(protocols http.Protocols, timeout time.Duration, concurrency int) *http.Transport {
	return &http.Transport{
		Protocols: &protocols,
		TLSClientConfig: &tls.Config{
			ClientSessionCache:   tls.NewLRUClientSessionCache(tlsSessions),
			GetClientCertificate: declineCertificate,
		},
		TLSHandshakeTimeout: timeout,
		// HTTP/2 outlives a request that times out, so only a ping finds that its connection is dead.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: timeout / 2, PingTimeout: timeout / 2},
		MaxIdleConns:           max(1024, concurrency),
		MaxIdleConnsPerHost:    max(256, concurrency),
		IdleConnTimeout:        maxIdle,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true, // readReply does it, within a limit
	}
}

func (c *Client) routeTo(u *url.URL) route {
	if u.Scheme == "https" {
		return c.secure
	}
	if _, found := c.http2Only.Load(u.Host); found {
		return c.plainHTTP2
	}
	return c.plain
}

// changeVersion reports whether a request broke because its server speaks only the other
// version of HTTP, and if so makes routeTo give that one. TLS settles the version in its
// handshake; without it, the only way to find out is to ask in each.
func (c *Client) changeVersion(ctx context.Context, u *url.URL, tried route, reply Reply) bool {
	if reply.StatusCode != 0 || reply.Failure != Broken || u.Scheme != "http" || c.proxy != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, versionPatience)
	defer cancel()
	switch {
	case c.plain.answers(ctx, u.Host):
		c.http2Only.Delete(u.Host)
		return tried == c.plainHTTP2
	case c.plainHTTP2.answers(ctx, u.Host):
		c.http2Only.Store(u.Host, true)
		return tried == c.plain
	}
	return false
}

// answers sends OPTIONS *, which asks nothing of any resource and carries no key.
func (r route) answers(ctx context.Context, address string) bool {
	request := &http.Request{Method: http.MethodOptions, URL: &url.URL{Scheme: "http", Host: address, Path: "*"}, Header: http.Header{}}
	response, err := r.fresh(request.WithContext(ctx))
	if err == nil {
		_ = response.Body.Close()
	}
	return err == nil
}
