package hostcall

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"time"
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

// A route is one way to speak to hosts: over connections that are kept, or over a new one each time.
type route struct{ pooled, fresh *http.Transport }

func routeOver(pooled *http.Transport) route {
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return route{pooled, fresh}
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
	response, err := r.fresh.RoundTrip(request.WithContext(ctx))
	if err == nil {
		_ = response.Body.Close()
	}
	return err == nil
}
