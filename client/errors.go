package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// A Code is the stable name of a refusal. Test for one with [errors.Is].
type Code string //nolint:errname // Its constants are the errors.

func (c Code) Error() string { return string(c) }

// Refusals of any request.
const (
	ErrInvalidJSON     Code = "invalid_json"
	ErrInvalidRequest  Code = "invalid_request"
	ErrBodyTooLarge    Code = "body_too_large"
	ErrUnauthenticated Code = "unauthenticated"
	ErrForbidden       Code = "forbidden"
	ErrNotFound        Code = "not_found"
	ErrKeyReused       Code = "idempotency_key_reused"
	ErrLimitReached    Code = "limit_reached"
	ErrCursorLost      Code = "cursor_lost"
	ErrUnavailable     Code = "unavailable"
	ErrOverloaded      Code = "overloaded"
)

// Refusals that an agent meets.
const (
	ErrUnknownProfile      Code = "unknown_profile"
	ErrSinkNotConfigured   Code = "sink_not_configured"
	ErrAlreadyDecided      Code = "already_decided"
	ErrToolVersionMismatch Code = "tool_version_mismatch"
	ErrToolFailed          Code = "tool_failed"
	ErrToolTimeout         Code = "tool_timeout"
)

// Refusals that a host meets.
const (
	ErrInvalidStatus     Code = "invalid_status"
	ErrWriterNotAllowed  Code = "writer_not_allowed"
	ErrNotAccepted       Code = "not_accepted"
	ErrProposalExpired   Code = "proposal_expired"
	ErrDiscrepancyOpen   Code = "discrepancy_open"
	ErrNoAuthority       Code = "no_authority"
	ErrPermitOutstanding Code = "permit_outstanding"
	ErrPermitExpired     Code = "permit_expired"
	ErrPermitSpent       Code = "permit_spent"
)

// An Error is a reply outside 2xx.
type Error struct {
	// Status is the HTTP status.
	Status int `json:"-"`
	// Code is empty if the reply came from something else, such as a proxy.
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field names the part of the request that is at fault, if one is.
	Field string `json:"field"`
	// ProposalID is the proposal that holds the key, with [ErrKeyReused].
	ProposalID string `json:"proposal_id"`
	// RetryAfter is how long Govern asked the caller to wait, or zero.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("govern: %d %s", e.Status, http.StatusText(e.Status))
	}
	return fmt.Sprintf("govern: %d %s: %s", e.Status, string(e.Code), e.Detail)
}

// Is reports whether target is e's code.
func (e *Error) Is(target error) bool { return target == error(e.Code) }

func readError(resp *http.Response, body []byte) *Error {
	var e Error
	if json.Unmarshal(body, &e) != nil {
		e = Error{}
	}
	e.Status = resp.StatusCode
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &e
}
