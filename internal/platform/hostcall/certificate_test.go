package hostcall

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// An authority issues certificates. The zero one issues self-signed ones.
type authority tls.Certificate

func newAuthority(t *testing.T) authority {
	return authority(authority{}.issue(t, func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }))
}

// issue returns a certificate that is valid for 127.0.0.1, until change has its way.
func (a authority) issue(t *testing.T, change func(*x509.Certificate)) tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(2 * time.Hour),
	}
	if change != nil {
		change(template)
	}
	if a.Leaf == nil {
		a.Leaf, a.PrivateKey = template, private
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.Leaf, public, a.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func (a authority) trustedBy(client *Client) *Client {
	roots := x509.NewCertPool()
	roots.AddCert(a.Leaf)
	client.secure.transport.TLSClientConfig.RootCAs = roots
	return client
}

func serveTLS(t *testing.T, certificate tls.Certificate, change func(*httptest.Server)) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(answerAtOnce))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	if change != nil {
		change(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachTLSFailureHasItsCauseAndMend(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	with := func(change func(*x509.Certificate)) string { return serveTLS(t, ca.issue(t, change), nil) }
	under := func(change func(*httptest.Server)) string { return serveTLS(t, ca.issue(t, nil), change) }
	for url, want := range map[string]Failure{
		with(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }):                        Expired,
		with(func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) }):                        NotYetValid,
		with(func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"other.example"} }):     WrongName,
		with(func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }): Untrusted,

		serveTLS(t, authority{}.issue(t, nil), nil):     SelfSigned,
		serveTLS(t, newAuthority(t).issue(t, nil), nil): UnknownIssuer,

		under(func(s *httptest.Server) { s.TLS.MinVersion, s.TLS.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }): NoHandshake,

		under(func(s *httptest.Server) { s.TLS.ClientAuth = tls.RequireAnyClientCert }):                      WantsCertificate,
		under(func(s *httptest.Server) { s.TLS.ClientAuth, s.EnableHTTP2 = tls.RequireAnyClientCert, true }): WantsCertificate,
		under(func(s *httptest.Server) {
			s.TLS.ClientAuth, s.TLS.MaxVersion = tls.RequireAnyClientCert, tls.VersionTLS12
		}): WantsCertificate,
		under(func(s *httptest.Server) {
			s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "<title>400 No required SSL certificate was sent</title>", http.StatusBadRequest)
			})
		}): WantsCertificate,
	} {
		client := ca.trustedBy(newClient())
		for _, got := range []Reply{post(t, client, url), postOnce(t, client, url)} {
			if got.Cause() != want || want.Mend() == "" || !strings.HasSuffix(got.Problem(), want.Mend()) {
				t.Errorf("got %q, want %q", got.Problem(), want)
			}
		}
	}

	optional := under(func(s *httptest.Server) { s.TLS.ClientAuth = tls.RequestClientCert })
	if got := post(t, ca.trustedBy(newClient()), optional); !got.OK() {
		t.Errorf("a host that only asks for a certificate gives %+v", got)
	}
}
