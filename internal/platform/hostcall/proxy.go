package hostcall

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// Behind a proxy, a lookup of an outside name often hangs, so few calls should wait for one, and not for long.
	lookupPatience = time.Second
	lookupLifetime = 10 * time.Second
	lookupsKept    = 1024
)

// endsInNumber matches such names as 127.1 and 0x7f000001, which Go cannot resolve and a proxy reads as addresses.
var endsInNumber = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[\da-f]*)\.?$`)

// A proxy is the operator's HTTP proxy. Its own address is the operator's choice, and is not guarded.
type proxy struct {
	url   *url.URL
	dial  func(ctx context.Context, network, address string) (net.Conn, error)
	guard Guard

	resolve  func(ctx context.Context, network, name string) ([]netip.Addr, error)
	patience time.Duration
	lookups  *lru.Cache[string, lookup]

	login, password Redactor // as the header has the two together; and the password alone
}

type lookup struct {
	addrs []netip.Addr // none if it failed
	at    time.Time
}

func newProxy(u *url.URL, guard Guard, timeout time.Duration) *proxy {
	if u == nil {
		return nil
	}
	dialer := &net.Dialer{Timeout: timeout}
	p := &proxy{url: u, dial: dialer.DialContext, guard: guard, resolve: net.DefaultResolver.LookupNetIP, patience: min(lookupPatience, timeout/2)}
	p.lookups, _ = lru.New[string, lookup](lookupsKept) // fails only for a size below 1
	if u.Scheme == "https" {
		// Left to make this connection itself, net/http would offer the proxy HTTP/2 and then speak HTTP/1.1.
		p.dial = (&tls.Dialer{NetDialer: dialer}).DialContext
		p.url = &url.URL{Scheme: "http", User: u.User, Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		p.login = NewRedactor(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
		p.password = NewRedactor(cmp.Or(password, u.User.Username())) // a user with no password is a token
	}
	return p
}

// carry makes a transport's requests go through the proxy.
func (p *proxy) carry(transport *http.Transport) {
	transport.DialContext = p.dial
	transport.Proxy = http.ProxyURL(p.url)
	transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		switch response.StatusCode {
		case http.StatusOK:
			return nil
		case http.StatusProxyAuthRequired, http.StatusUnauthorized:
			return FailureError{ProxyWantsLogin}
		case http.StatusForbidden, http.StatusMethodNotAllowed:
			return FailureError{ProxyDenied}
		}
		return FailureError{ProxyFailed}
	}
}

// check holds every address of a host against the guard, since the proxy may
// dial any of them. A name that Govern cannot resolve is left to the proxy.
func (p *proxy) check(ctx context.Context, host *url.URL) error {
	name, secure := asciiName(host), host.Scheme == "https"
	if settled, err := p.guard.checkName(name, secure); settled {
		return err
	}
	if endsInNumber.MatchString(name) {
		return errNotPublic
	}
	for _, addr := range p.addressesOf(ctx, name) {
		if err := p.guard.Check(addr, secure); err != nil {
			return err
		}
	}
	return nil
}

func (p *proxy) addressesOf(ctx context.Context, name string) []netip.Addr {
	if last, found := p.lookups.Get(name); found && time.Since(last.at) < lookupLifetime {
		return last.addrs
	}
	// Other calls rely on the result, so this one's end must not make the name look unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.patience)
	defer cancel()
	addrs, _ := p.resolve(ctx, "ip", name)
	p.lookups.Add(name, lookup{addrs, time.Now()})
	return addrs
}

// relayed corrects the reply to an http request. That has no tunnel, so the proxy
// may have answered it, and a proxy's error page can quote the request's headers.
func (p *proxy) relayed(reply Reply) Reply {
	switch reply.StatusCode {
	case http.StatusProxyAuthRequired:
		return Reply{Failure: ProxyWantsLogin}
	case http.StatusForbidden, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		reply.maybeProxy = true
	}
	reply.Body = p.login.blankReply(reply)
	if !reply.OK() { // a password may be an ordinary word, which a tool's output must keep
		reply.Body = p.password.blankReply(reply)
	}
	return reply
}
