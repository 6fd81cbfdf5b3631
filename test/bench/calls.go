package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	proposalsPath = "/api/action-proposals"
	toolName      = "advisor"
)

// request is one HTTP call. The client package is not used here, because its
// retries would hide the refusals that a benchmark must see.
type request struct {
	method string
	url    string
	key    string
	body   string
	reply  any // decoded into, if not nil

	contentType string       // JSON, if empty
	client      *http.Client // the rig's, if nil
}

// refusal is an answer outside 2xx.
type refusal struct {
	status int
	text   string
}

func (e *refusal) Error() string { return e.text }

func (r *rig) send(ctx context.Context, q request) error {
	req, err := http.NewRequestWithContext(ctx, q.method, q.url, strings.NewReader(q.body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", cmp.Or(q.contentType, "application/json"))
	if q.key != "" {
		req.Header.Set("Authorization", "Bearer "+q.key)
	}
	resp, err := cmp.Or(q.client, r.http).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		said, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
		return &refusal{resp.StatusCode, fmt.Sprintf("%s %s: %s: %s", q.method, req.URL.Path, resp.Status, said)}
	}
	if q.reply != nil {
		if err := json.NewDecoder(resp.Body).Decode(q.reply); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func (r *rig) get(ctx context.Context, key, path string, reply any) error {
	return r.send(ctx, request{method: http.MethodGet, url: r.api.url + path, key: key, reply: reply})
}

func (r *rig) post(ctx context.Context, key, path, body string, reply any) error {
	return r.send(ctx, request{method: http.MethodPost, url: r.api.url + path, key: key, body: body, reply: reply})
}

// identified is any reply, read for its id.
type identified struct {
	ID string `json:"id"`
}

// page is a page of a list.
type page struct {
	Data []identified `json:"data"`
}

// host has one profile, of the same name, and is proposed one kind of action.
type host struct {
	name string
	kind string
	key  string
	sink *sink
}

func (r *rig) register(ctx context.Context, name string, s *sink) (host, error) {
	h := host{name: name, kind: "refund_order", key: rand.Text(), sink: s}
	var credential identified
	body := fmt.Sprintf(`{"host":%q,"api_key":%q}`, name, h.key)
	if err := r.post(ctx, r.adminKey, "/api/host-credentials", body, &credential); err != nil {
		return h, err
	}
	body = fmt.Sprintf(`{"kind":"host_runtime_registration","host":%[1]q,"bot_profile":{"id":%[1]q},"capabilities":{
		"action_proposal_sink":{"url":"%[2]s/sink","credential_id":%[3]q},
		%[4]q:{"version":"1","url":"%[2]s/tool","credential_id":%[3]q}}}`,
		name, s.server.URL, credential.ID, toolName)
	return h, r.post(ctx, r.adminKey, "/api/host-runtime-registrations?host="+name, body, nil)
}

// payload is a JSON object of about size bytes.
type payload string

// newPayload is random text, so that compression flatters no figure.
func newPayload(size int) payload {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return payload(`{"order_id":1042,"note":"` + text.String()[:size-27] + `"}`)
}

var typicalPayload = newPayload(1 << 10)

type proposal struct {
	identified
	key string
}

func (p proposal) path() string { return proposalsPath + "/" + p.ID }

func (r *rig) propose(ctx context.Context, h host, content payload) (proposal, error) {
	p := proposal{key: fmt.Sprint("order-", r.lastKey.Add(1))}
	body := fmt.Sprintf(`{"bot_profile_id":%q,"kind":%q,"idempotency_key":%q,`+
		`"runtime_context":{"host_context":{"organization_slug":"acme"}},"display":{"title":"Refund an order"},"payload":%s}`,
		h.name, h.kind, p.key, content)
	err := r.post(ctx, r.agentKey, proposalsPath, body, &p.identified)
	return p, err
}

// callBack reports "accepted", "rejected" or "executed" as the host would.
func (r *rig) callBack(ctx context.Context, h host, p proposal, status string) error {
	writer := "surface"
	if status == "executed" {
		writer = "host"
	}
	body := fmt.Sprintf(`{"action_proposal_lifecycle":{"status":%[1]q,"writer":%[2]q,"idempotency_key":%[1]q}}`, status, writer)
	return r.post(ctx, h.key, p.path()+"/lifecycle", body, nil)
}

// awaitRecorded waits until Govern has every delivery on record.
func (r *rig) awaitRecorded(ctx context.Context) error {
	return until(ctx, func() (bool, error) {
		var found page
		err := r.get(ctx, r.adminKey, proposalsPath+"?limit=1&status=proposed", &found)
		return len(found.Data) == 0, err
	})
}
