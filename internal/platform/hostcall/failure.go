package hostcall

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"syscall"
	"time"
)

// Failure says in Govern's own words why a request failed. The text of net/http's
// errors is never used: it can quote the URL, or whatever the host sent.
type Failure string

// The failures.
const (
	TimedOut     Failure = "no complete answer within the timeout"
	Refused      Failure = "the connection was refused"
	Unresolved   Failure = "the host's name could not be resolved"
	Unreachable  Failure = "no connection could be made"
	Broken       Failure = "the connection broke, or the answer was not HTTP"
	Forbidden    Failure = "the address is not public https, and its network is not in GOVERN_ALLOW_NETWORKS"
	Undecodable  Failure = "the reply's compression is damaged, or is neither gzip nor deflate"
	OtherVersion Failure = "the host does not speak the version of HTTP that was tried"

	Expired          Failure = "the host's TLS certificate has expired"
	NotYetValid      Failure = "the host's TLS certificate is not valid yet"
	WrongName        Failure = "the host's TLS certificate is for another name"
	SelfSigned       Failure = "the host's TLS certificate is self-signed"
	UnknownIssuer    Failure = "the host's TLS certificate is from an unknown authority"
	Untrusted        Failure = "the host's TLS certificate is not valid for a server"
	WantsCertificate Failure = "the host asked for a client certificate, which Govern does not have, and then ended the request"
	NotTLS           Failure = "the host does not speak TLS on that port"
	NoHandshake      Failure = "the host refused the TLS handshake"

	ProxyUnreachable Failure = "the egress proxy could not be reached"
	ProxyUntrusted   Failure = "the egress proxy's TLS certificate is not valid"
	ProxyWantsLogin  Failure = "the egress proxy wants a user and password that it knows"
	ProxyDenied      Failure = "the egress proxy does not allow this host"
	ProxyFailed      Failure = "the egress proxy made no connection to the host"
)

// mends has a remedy for each failure that does not suggest its own.
var mends = map[Failure]string{
	OtherVersion:     "call again, and Govern will use the other",
	Expired:          "renew it, and any intermediate that has expired",
	NotYetValid:      "check the clocks of Govern and of its issuer",
	WrongName:        "use a name that it lists in the URL, or reissue it with this one as a subject alternative name",
	SelfSigned:       "get one from a public authority, or add it to the file that Govern's SSL_CERT_FILE names",
	UnknownIssuer:    "have the host send its intermediates too, or add a private authority to the file that Govern's SSL_CERT_FILE names",
	Untrusted:        "reissue it for server authentication, signed with SHA-256 or better",
	WantsCertificate: "stop requiring one at this address, and check Govern's key instead",
	NotTLS:           "correct the URL's scheme or port",
	NoHandshake:      "enable TLS 1.2 or later there, with a certificate for the URL's name",
	ProxyUnreachable: "check that it runs at the address in GOVERN_EGRESS_PROXY",
	ProxyUntrusted:   "check its name and dates, or add its authority to the file that Govern's SSL_CERT_FILE names",
	ProxyWantsLogin:  "put them in GOVERN_EGRESS_PROXY",
	ProxyDenied:      "allow the URL's name and port there",
	ProxyFailed:      "check that the host is up, and see the proxy's log",
}

// Mend says what to do about the failure, or is empty if the failure says it all.
func (f Failure) Mend() string { return mends[f] }

func (f Failure) withMend() string {
	if f.Mend() == "" {
		return string(f)
	}
	return string(f) + "; " + f.Mend()
}

// FailureError carries a Failure where an error is called for.
type FailureError struct{ Failure }

func (e FailureError) Error() string { return e.withMend() }

func classify(err error) Failure {
	named, isNamed := errors.AsType[FailureError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	var step string
	if operation, isOperation := errors.AsType[*net.OpError](err); isOperation {
		step = operation.Op
	}
	switch {
	case isNamed:
		return named.Failure
	case errors.Is(err, errNotPublic), errors.Is(err, errNotHTTPS):
		return Forbidden
	case step == "proxyconnect" && untrusted:
		return ProxyUntrusted
	case step == "proxyconnect":
		return ProxyUnreachable
	case unresolved:
		return Unresolved
	case untrusted:
		return classifyCertificate(certificate)
	case notTLS:
		return NotTLS
	case step == "remote error": // how crypto/tls reports an alert from the other side
		return NoHandshake
	case isNetwork && network.Timeout():
		return TimedOut
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case step == "dial":
		return Unreachable
	}
	return Broken
}

func classifyCertificate(err *tls.CertificateVerificationError) Failure {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	_, wrongName := errors.AsType[x509.HostnameError](err)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	outOfDate, leaf := isInvalid && invalid.Reason == x509.Expired, err.UnverifiedCertificates[0]
	switch {
	case outOfDate && time.Now().Before(invalid.Cert.NotBefore):
		return NotYetValid
	case outOfDate:
		return Expired
	case wrongName:
		return WrongName
	case unknown && bytes.Equal(leaf.RawIssuer, leaf.RawSubject):
		return SelfSigned
	case unknown:
		return UnknownIssuer
	}
	return Untrusted
}
