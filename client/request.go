package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	// requestTimeout ends a request that Govern should have answered at once.
	requestTimeout = 20 * time.Second
	// longPoll stays under the 30 s at which many proxies drop a quiet request.
	longPoll = 25 * time.Second
	// maxReplyBytes is well above the largest page or trace that Govern sends.
	maxReplyBytes = 64 << 20
)

// A request is one call to the API.
type request struct {
	method string
	path   string
	query  url.Values
	body   any
	// hold is how long Govern may keep the request before it answers.
	hold time.Duration
	// retry says which failures are worth repeating. Nil means none.
	retry func(error) bool
}

func proposalPath(id string) string {
	return "/api/action-proposals/" + url.PathEscape(id)
}

// transient reports whether err is anything other than a definite refusal.
func transient(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return !ok || refusal.Status >= http.StatusInternalServerError ||
		refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests
}

// transientForHost adds 401: a host's new key can reach the host a moment
// before it reaches Govern, and what the host has to report is still true.
func transientForHost(err error) bool {
	return transient(err) || errors.Is(err, ErrUnauthenticated)
}

// call sends req until it is answered, refused or out of time, and decodes the reply.
func call[Reply any](ctx context.Context, c *Client, req request) (*Reply, error) {
	var body []byte
	if req.body != nil {
		var err error
		if body, err = marshal(req.body); err != nil {
			return nil, fmt.Errorf("govern: encode request: %w", err)
		}
	}

	var pace *pacer
	for {
		reply := new(Reply)
		err := c.send(ctx, req, body, reply)
		if err == nil {
			return reply, nil
		}
		if req.retry == nil || !req.retry(err) {
			return nil, err
		}
		if pace == nil {
			pace = newPacer(c.retryWindow)
		}
		if err := pace.pauseAfter(ctx, err); err != nil {
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, req request, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, req.hold+requestTimeout)
	defer cancel()

	target := c.baseURL + req.path
	if len(req.query) > 0 {
		target += "?" + req.query.Encode()
	}
	r, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("govern: %w", err)
	}
	// Idempotency keys travel in the body. With the header, net/http would
	// itself repeat a POST whose connection broke.
	r.Header.Set("Authorization", "Bearer "+c.key)
	r.Header.Set("Content-Type", "application/json")

	resp, err := c.http.Do(r)
	if err != nil {
		return fmt.Errorf("govern: %w", err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return fmt.Errorf("govern: read the reply to %s %s: %w", req.method, req.path, err)
	}
	if resp.StatusCode < 200 || resp.StatusCode > 299 {
		return readError(resp, data)
	}
	if err := json.Unmarshal(data, reply); err != nil {
		return fmt.Errorf("govern: decode the reply to %s %s: %w", req.method, req.path, err)
	}
	return nil
}

// marshal is json.Marshal without its rewriting of <, > and &.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return buf.Bytes(), err
}
