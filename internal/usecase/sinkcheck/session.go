package sinkcheck

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

// maxQuoteRunes is enough of a sink's answer to recognise its error.
const maxQuoteRunes = 200

// notSent stands in for hostcall.Forbidden, which names a setting that the check does not read.
const notSent hostcall.Failure = "nothing was sent: the address is neither on a private network nor public with https"

// A session is one run of the checks against one sink.
type session struct {
	options  Options
	target   hostcall.Target
	client   *hostcall.Client
	redactor hostcall.Redactor

	firstRef string       // the host_ref of the first delivery
	late     atomic.Int32 // requests that timed out
}

func newSession(options Options) (*session, error) {
	s := &session{options: options, target: hostcall.Target{URL: options.URL, Key: options.Key}}
	if options.SigningSecret != "" {
		s.target.SigningSecrets = []hostcall.SigningSecret{{Secret: options.SigningSecret}}
	}
	if _, err := s.request(s.proposal(0)).header(); err != nil {
		return nil, govern.Invalid("the signing secret", "must be whsec_ followed by base64")
	}
	s.client = hostcall.NewClient(ownNetworks, options.Proxy, options.Timeout, raceWidth)
	s.redactor = hostcall.NewRedactor(options.Key, options.SigningSecret)
	return s, nil
}

// A request is a correct delivery until a check changes it.
type request struct {
	to      hostcall.Target
	message *govern.Message
	body    []byte
	attempt int
	age     time.Duration // of its signature
}

func (s *session) request(m *govern.Message) request {
	return request{to: s.target, message: m, body: m.Render(), attempt: 1}
}

func (r request) header() (http.Header, error) {
	return hostcall.DeliveryHeader(r.to, r.message.ID, r.message.IdempotencyKey, r.attempt, r.body, time.Now().Add(-r.age))
}

func (s *session) send(ctx context.Context, r request) (hostcall.Reply, error) {
	header, err := r.header()
	if err != nil {
		return hostcall.Reply{}, err
	}
	reply := s.client.Post(ctx, r.to, header, r.body, len(r.body)+hostcall.ReplyAllowance)
	switch reply.Failure {
	case hostcall.TimedOut:
		s.late.Add(1)
	case hostcall.Forbidden:
		return reply, hostcall.FailureError{Failure: notSent}
	default:
	}
	return reply, nil
}

// deliver expects the sink to take a request, and returns its host_ref, if any.
func (s *session) deliver(ctx context.Context, r request) (hostRef string, _ error) {
	reply, err := s.send(ctx, r)
	if err != nil {
		return "", err
	}
	if !reply.OK() {
		return "", s.describe(reply)
	}
	return reply.HostRef(s.redactor), nil
}

func (s *session) deliverInTurn(ctx context.Context, first, second request) (hostRefs [2]string, err error) {
	if hostRefs[0], err = s.deliver(ctx, first); err == nil {
		hostRefs[1], err = s.deliver(ctx, second)
	}
	return hostRefs, err
}

// expectRefusal wants a 4xx. A 5xx is a crash, which may have come after the record was stored.
func (s *session) expectRefusal(ctx context.Context, r request) error {
	reply, err := s.send(ctx, r)
	switch {
	case err != nil || reply.StatusCode/100 == 4:
		return err
	case reply.OK():
		return fmt.Errorf("the host took it, and answered %d", reply.StatusCode)
	}
	return s.describe(reply)
}

// describe quotes the sink with %q, so that its text cannot drive a terminal.
func (s *session) describe(reply hostcall.Reply) error {
	if cause := reply.Cause(); cause != "" {
		return hostcall.FailureError{Failure: cause}
	}
	if excerpt := s.redactor.Excerpt(reply); excerpt != "" {
		return fmt.Errorf("%s: %.*q", reply.Problem(), maxQuoteRunes, excerpt)
	}
	return errors.New(reply.Problem())
}
