package hostcall

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const proxyPassword = "open sesame/1"

var proxyLogin = base64.StdEncoding.EncodeToString([]byte("govern:" + proxyPassword))

// through returns a client whose proxy is at the address, and for which only two made-up names resolve.
func through(address string, guard Guard) *Client {
	u, _ := url.Parse(address)
	u.User = url.UserPassword("govern", proxyPassword)
	client := NewClient(guard, u, time.Minute, 1)
	client.proxy.resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		public, private := netip.MustParseAddr("93.184.216.34"), netip.MustParseAddr("10.2.0.1")
		if addrs := map[string][]netip.Addr{"public.test": {public}, "mixed.test": {public, private}}[name]; addrs != nil {
			return addrs, nil
		}
		return nil, errors.New("no such host")
	}
	return client
}

func TestCallsGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	host := serveTLS(t, ca.issue(t, func(c *x509.Certificate) { c.DNSNames = []string{"shop.test"} }), func(s *httptest.Server) {
		s.EnableHTTP2 = true
		s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "host: ", r.Header.Get("Authorization"), r.Header.Get("Proxy-Authorization"))
		})
	})
	// Whatever name it is asked for, it dials only that host.
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+proxyLogin {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, "proxy: ", r.URL)
			return
		}
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", strings.TrimPrefix(host, "https://"))
		if err != nil {
			panic(err)
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far); near.Close() }()
		_, _ = io.Copy(far, near)
	})

	// The proxy's own address is outside this guard's networks.
	client := ca.trustedBy(through(proxy, Guard{netip.MustParsePrefix("10.1.0.0/16")}))
	for url, want := range map[string]string{"https://shop.test/sink": "host: Bearer key", "http://shop.test/sink": "proxy: http://shop.test/sink"} {
		for _, got := range []Reply{post(t, client, url), postOnce(t, client, url)} {
			if string(got.Body) != want {
				t.Errorf("%s gives %+v, want %q", url, got, want)
			}
		}
	}
	if got := post(t, client, "https://other.test"); got.Failure != WrongName {
		t.Errorf("the certificate is not checked through the tunnel: %+v", got)
	}
}

// The proxy here refuses everything, and dials nothing.
func TestAddressRulesHoldThroughTheProxy(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	client := through(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusProxyAuthRequired)
	}), Guard{netip.MustParsePrefix("10.1.0.0/16")})

	for address, allowed := range map[string]bool{
		"https://public.test": true, "https://unknown.test": true, "http://10.1.0.1": true,
		"http://public.test": false, "https://mixed.test": false, "https://10.2.0.1": false, "https://localhost": false, "https://[fd00::1]": false,
		"https://127.1": false, "https://0x7f000001": false, "https://2130706433.": false, "https://１２７.0.0.1": false,
	} {
		u, _ := url.Parse(address)
		if err := client.proxy.check(t.Context(), u); (err == nil) != allowed {
			t.Errorf("%s gives %v", address, err)
		}
	}
	if got := post(t, client, "https://localhost"); got.Failure != Forbidden || asked.Load() != 0 {
		t.Errorf("got %+v, after %d requests to the proxy", got, asked.Load())
	}
}

func TestProxyFailuresAreNamed(t *testing.T) {
	t.Parallel()
	answering := func(status int) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	gone := httptest.NewServer(nil)
	defer gone.Close()
	proxies := map[string]Failure{
		gone.URL: ProxyUnreachable,
		serveTLS(t, authority{}.issue(t, nil), nil):                                        ProxyUntrusted,
		answering(http.StatusProxyAuthRequired):                                            ProxyWantsLogin,
		answering(http.StatusForbidden):                                                    ProxyDenied,
		answering(http.StatusBadGateway):                                                   ProxyFailed,
		serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }): ProxyFailed,
	}
	gone.Close()
	for proxy, want := range proxies {
		client := through(proxy, nil)
		if pooled, single := post(t, client, "https://shop.test"), postOnce(t, client, "https://shop.test"); pooled.Failure != want || single.Failure != want {
			t.Errorf("got %+v and %+v, want %q", pooled, single, want)
		}
	}
	for status, want := range map[int]string{407: ProxyWantsLogin.withMend(), 503: "the host or the egress proxy answered 503"} {
		if got := post(t, through(answering(status), loopback), "http://shop.test").Problem(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProxysPageDoesNotLeakItsLogin(t *testing.T) {
	t.Parallel()
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, url.QueryEscape(r.Header.Get("Proxy-Authorization")), " ", proxyPassword)
	})
	if got := post(t, through(proxy, loopback), "http://shop.test"); string(got.Body) != "Basic+[redacted] [redacted]" {
		t.Errorf("got %q", got.Body)
	}
}
