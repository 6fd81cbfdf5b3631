package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
)

// maxRequestBytes is Govern's limit of 1 MiB on what an agent sends, with room
// for what Govern adds.
const maxRequestBytes = 2 << 20

// SinkHandler returns the handler for a host's action_proposal_sink. It checks
// each delivery against auth before it calls receive.
//
// A proposal can be delivered more than once, even at the same moment. receive
// must store one record for its ID, and return that record's name every time.
// If it fails, its error is logged with [slog], and Govern tries again later.
// To turn a proposal down, store it and report [StatusRejected].
func SinkHandler(auth Auth, receive func(ctx context.Context, p *Proposal) (hostRef string, err error)) (http.Handler, error) {
	type reply struct {
		HostRef string `json:"host_ref,omitempty"`
	}
	return newHandler(auth, func(ctx context.Context, p *Proposal) (any, error) {
		hostRef, err := receive(ctx, p)
		return reply{hostRef}, err
	})
}

// An Invocation is one call of a tool, as its host receives it.
type Invocation struct {
	ID             string          `json:"invocation_id"`
	Tool           string          `json:"tool"`
	Version        string          `json:"version"`
	RuntimeContext RuntimeContext  `json:"runtime_context"`
	Input          json.RawMessage `json:"input"`
}

// ToolHandler returns the handler for one of a host's tools, which requires one
// of keys as its bearer. The agent gets the output as JSON. An error is logged
// with [slog], and the agent gets [ErrToolFailed].
func ToolHandler(keys []string, run func(ctx context.Context, call *Invocation) (output any, err error)) (http.Handler, error) {
	return newHandler(Auth{Keys: keys}, run)
}

// A handler serves one kind of request from Govern.
type handler[Message any] struct {
	verifier *verifier
	serve    func(context.Context, *Message) (any, error)
}

func newHandler[Message any](auth Auth, serve func(context.Context, *Message) (any, error)) (http.Handler, error) {
	v, err := newVerifier(auth)
	if err != nil {
		return nil, err
	}
	return &handler[Message]{verifier: v, serve: serve}, nil
}

func (h *handler[Message]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, ok := h.read(w, r)
	if !ok {
		return
	}
	reply, err := h.serve(r.Context(), message)
	var body []byte
	if err == nil {
		body, err = marshal(reply)
	}
	if err != nil {
		// Govern keeps the reply, so the cause stays in the host's own log.
		slog.ErrorContext(r.Context(), "govern: handler failed", "path", r.URL.Path, "error", err)
		http.Error(w, "the host failed; its log has the cause", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // Govern notices a reply that did not arrive.
}

// read returns the request's message, or answers with a refusal.
func (h *handler[Message]) read(w http.ResponseWriter, r *http.Request) (*Message, bool) {
	refuse := func(status int, why string) (*Message, bool) {
		http.Error(w, why, status)
		return nil, false
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return refuse(http.StatusMethodNotAllowed, "use POST")
	}
	if !h.verifier.knowsBearer(r.Header) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, "the bearer key is missing or wrong")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over 2 MiB")
	} else if err != nil {
		return refuse(http.StatusBadRequest, "the body did not arrive whole")
	}
	if err := h.verifier.checkSignature(r.Header, body); err != nil {
		return refuse(http.StatusUnauthorized, "bad signature: "+err.Error())
	}

	var envelope struct {
		ContractVersion string `json:"contract_version"`
	}
	message := new(Message)
	if err := cmp.Or(json.Unmarshal(body, &envelope), json.Unmarshal(body, message)); err != nil {
		return refuse(http.StatusBadRequest, "unreadable body: "+err.Error())
	}
	if envelope.ContractVersion != contractVersion {
		return refuse(http.StatusUnprocessableEntity, "contract_version must be "+contractVersion)
	}
	return message, true
}
