package hostcall

import (
	"context"
	"crypto/tls"
	"net/http/httptrace"
	"sync/atomic"
)

// progress is how far a request got, which net/http's errors do not say. A dial
// runs in a goroutine of its own, and can outlive the request.
type progress struct {
	handshaking, askedForCertificate, connected, reused atomic.Bool
}

type progressKey struct{}

func watch(ctx context.Context) (context.Context, *progress) {
	p := new(progress)
	return httptrace.WithClientTrace(context.WithValue(ctx, progressKey{}, p), &httptrace.ClientTrace{
		TLSHandshakeStart: func() { p.handshaking.Store(true) },
		GotConn: func(conn httptrace.GotConnInfo) {
			p.connected.Store(true)
			p.reused.Store(conn.Reused)
		},
	}), p
}

func progressOf(ctx context.Context) *progress {
	if p, watched := ctx.Value(progressKey{}).(*progress); watched {
		return p
	}
	return new(progress)
}

// declineCertificate goes on without a client certificate, which many servers ask for and do not need.
func declineCertificate(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
	progressOf(request.Context()).askedForCertificate.Store(true)
	return new(tls.Certificate), nil
}

// explain replaces a vague failure with what caused it, where the progress shows that.
func (p *progress) explain(failure Failure, proxied bool) Failure {
	switch {
	case p.askedForCertificate.Load() && (failure == NoHandshake || failure == Broken):
		// Under TLS 1.3 the refusal comes after the handshake, and a reset can overtake its alert.
		return WantsCertificate
	case proxied && !p.handshaking.Load() && !p.connected.Load() && (failure == TimedOut || failure == Broken):
		return ProxyFailed
	}
	return failure
}
