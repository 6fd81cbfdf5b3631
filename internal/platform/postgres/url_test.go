package postgres

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/tonetify/govern/internal/platform/config"
)

// Otherwise anyone with a publicly trusted certificate could stand in for the server, and be sent the password.
func TestVerifyCAWithoutARootCertificateChecksTheName(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS() // its certificate is for example.com
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	t.Setenv("GODEBUG", "x509usefallbackroots=1")
	t.Setenv("HOME", t.TempDir())
	x509.SetFallbackRoots(trusted)

	for host, want := range map[string]*Trouble{"example.com": nil, "db.example.org": errTLS} {
		parsed, err := parseURL(config.Database{URL: "postgres://u@" + host + "/govern?sslmode=verify-ca"}, "test")
		if err != nil {
			t.Fatal(err)
		}
		conn, err := (&tls.Dialer{Config: parsed.ConnConfig.TLSConfig}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err == nil {
			conn.Close()
		}
		if (err == nil) != (want == nil) || TroubleOf(err) != want {
			t.Errorf("the handshake as %s gave %v, want %v", host, err, want)
		}
	}
}
