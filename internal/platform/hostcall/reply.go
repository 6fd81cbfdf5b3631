package hostcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Reply is how a request ended.
type Reply struct {
	StatusCode int    // zero if there was no answer
	Body       []byte // decompressed, and in UTF-8 if the host named another character set
	Whole      bool   // the body was read to its end
	RetryAfter time.Duration
	Failure    Failure // why there was no answer, or no whole one

	reused     bool // the connection had served another request
	maybeProxy bool // the proxy may have answered in the host's place
}

func readReply(ctx context.Context, response *http.Response, limit int) Reply {
	reply := Reply{StatusCode: response.StatusCode, RetryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	sent, err := readPast(response.Body, limit)
	if err != nil {
		reply.Failure = classify(cmp.Or(ctx.Err(), err))
	}
	complete := err == nil && len(sent) <= limit
	plain, err := decompress(sent, response.Header.Get("Content-Encoding"), limit)
	if err != nil && complete {
		reply.Failure = Undecodable
	}
	reply.Body = toUTF8(plain, response.Header.Get("Content-Type"))
	reply.Whole = complete && err == nil && max(len(plain), len(reply.Body)) <= limit
	return reply
}

// OK reports whether the host answered 2xx.
func (r Reply) OK() bool { return r.StatusCode/100 == 2 }

// Cause names what went wrong with a connection, or is empty if the host's application answered.
func (r Reply) Cause() Failure {
	switch {
	case r.StatusCode == 0:
		return r.Failure
	case r.StatusCode == http.StatusBadRequest && bytes.Contains(r.Body, []byte("No required SSL certificate")):
		// nginx finishes the handshake, and then refuses with this page.
		return WantsCertificate
	}
	return ""
}

// Problem describes any reply but a 2xx, without quoting it.
func (r Reply) Problem() string {
	switch cause := r.Cause(); {
	case r.OK():
		return ""
	case cause != "":
		return cause.withMend()
	case r.StatusCode/100 == 3:
		return fmt.Sprintf("the host answered %d, and redirects are not followed", r.StatusCode)
	case r.maybeProxy:
		return fmt.Sprintf("the host or the egress proxy answered %d", r.StatusCode)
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
