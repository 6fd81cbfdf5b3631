package hostcall

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// Failure says in Govern's own words why a request failed. The text of net/http's
// errors is never used: it can quote the URL, or whatever the host sent.
type Failure string

// The failures.
const (
	TimedOut    Failure = "no complete answer within the timeout"
	Refused     Failure = "the connection was refused"
	Unresolved  Failure = "the host's name could not be resolved"
	Untrusted   Failure = "the host's TLS certificate is not valid"
	Unreachable Failure = "no connection could be made"
	Broken      Failure = "the connection broke, or the answer was not HTTP"
	Forbidden   Failure = "the address is not public https, and its network is not in GOVERN_ALLOW_NETWORKS"
)

func classify(err error) Failure {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errNotPublic), errors.Is(err, errNotHTTPS):
		return Forbidden
	case unresolved:
		return Unresolved
	case untrusted:
		return Untrusted
	case isNetwork && network.Timeout():
		return TimedOut
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case isOperation && operation.Op == "dial":
		return Unreachable
	}
	return Broken
}

// Problem describes any reply but a 2xx, without quoting it.
func (r Reply) Problem() string {
	switch {
	case r.OK():
		return ""
	case r.StatusCode == 0:
		return string(r.Failure)
	case r.StatusCode/100 == 3:
		return fmt.Sprintf("the host answered %d, and redirects are not followed", r.StatusCode)
	}
	return fmt.Sprintf("the host answered %d", r.StatusCode)
}

// Down reports whether the reply speaks of the host as a whole rather than of one request.
func (r Reply) Down() bool {
	switch r.StatusCode {
	case 0:
		return r.Failure != "" && r.Failure != Forbidden
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// retryAfter reads seconds or a date. Anything else, or a date that is past, asks for nothing.
func retryAfter(header string, now time.Time) time.Duration {
	if header == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}
