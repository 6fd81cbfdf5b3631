// Package caller is the system suite's HTTP client. It stands apart from Govern's own
// client so that a fault in one cannot hide in the other.
package caller

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

// patience is shorter than the longest pause of a chaos run, so some requests are
// abandoned, sent again elsewhere, and then carried out late as well.
const patience = 4 * time.Second

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// Request is one call. Body is sent as JSON unless it is nil.
type Request struct {
	Method, Path, Key string
	Body              any
}

// Reply is any answer, a refusal included.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Send makes the request once.
func (r Request) Send(ctx context.Context, address string) (Reply, error) {
	var body bytes.Buffer
	if r.Body != nil {
		if err := json.NewEncoder(&body).Encode(r.Body); err != nil {
			return Reply{}, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, "http://"+address+r.Path, &body)
	if err != nil {
		return Reply{}, err
	}
	req.Header.Set("Authorization", "Bearer "+r.Key)
	resp, err := client.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: answer}, err
}

// Insist repeats the request, at any of the addresses, until it is answered or ctx ends.
// A 503 or 408 is not an answer. A 500 is: no fault excuses one.
func (r Request) Insist(ctx context.Context, addresses func() []string) (Reply, error) {
	for {
		last := "no address is up"
		if up := addresses(); len(up) > 0 {
			try, cancel := context.WithTimeout(ctx, patience)
			reply, err := r.Send(try, up[rand.N(len(up))])
			cancel()
			switch {
			case err != nil:
				last = err.Error()
			case reply.Status == http.StatusServiceUnavailable, reply.Status == http.StatusRequestTimeout:
				last = reply.String()
			default:
				return reply, nil
			}
		}
		select {
		case <-ctx.Done():
			return Reply{}, fmt.Errorf("%s %s: %w; last: %s", r.Method, r.Path, ctx.Err(), last)
		case <-time.After(50*time.Millisecond + rand.N(200*time.Millisecond)):
		}
	}
}

// Decode reads a 2xx reply into v. Any other reply is an error.
func (r Reply) Decode(v any) error {
	if r.Status/100 != 2 {
		return fmt.Errorf("unexpected reply %s", r)
	}
	return json.Unmarshal(r.Body, v)
}

// Conflict returns the code of a 409, and "" for any other reply.
func (r Reply) Conflict() string {
	var problem struct{ Code string }
	if r.Status != http.StatusConflict || json.Unmarshal(r.Body, &problem) != nil {
		return ""
	}
	return problem.Code
}

func (r Reply) String() string { return fmt.Sprintf("%d %s", r.Status, bytes.TrimSpace(r.Body)) }
