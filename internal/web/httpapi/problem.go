package httpapi

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// statusClientGone is the customary mark, in metrics, of a request that its client gave up on.
const statusClientGone = 499

var statusOfClass = map[govern.Class]int{
	govern.ClassFailed:    http.StatusInternalServerError,
	govern.ClassInvalid:   http.StatusUnprocessableEntity,
	govern.ClassForbidden: http.StatusForbidden,
	govern.ClassNotFound:  http.StatusNotFound,
	govern.ClassConflict:  http.StatusConflict,
	govern.ClassBusy:      http.StatusServiceUnavailable,
}

// statusOfCode has the codes for which HTTP has a more exact status than their class's.
var statusOfCode = map[govern.Code]int{
	govern.CodeInvalidJSON:      http.StatusBadRequest,
	govern.CodeUnauthenticated:  http.StatusUnauthorized,
	govern.CodeMethodNotAllowed: http.StatusMethodNotAllowed,
	govern.CodeRequestTimeout:   http.StatusRequestTimeout,
	govern.CodeBodyTooLarge:     http.StatusRequestEntityTooLarge,
	govern.CodeToolFailed:       http.StatusBadGateway,
	govern.CodeToolTimeout:      http.StatusGatewayTimeout,
}

// Status returns a code's HTTP status.
func Status(code govern.Code) int {
	return cmp.Or(statusOfCode[code], statusOfClass[govern.Classes[code]])
}

// problem is an error as RFC 9457 has it.
type problem struct {
	Type       string      `json:"type"`
	Title      string      `json:"title"`
	Status     int         `json:"status"`
	Code       govern.Code `json:"code"`
	Detail     string      `json:"detail"`
	Field      string      `json:"field,omitempty"`
	ProposalID uuid.UUID   `json:"proposal_id,omitzero"`
}

// Refusal returns what a caller may be told of an error, and its HTTP status.
func Refusal(err error) (*govern.Error, int) {
	refusal, ok := errors.AsType[*govern.Error](postgres.Explain(err))
	if !ok {
		refusal = &govern.Error{Code: govern.CodeInternal, Detail: "Govern failed; its log has the cause", Cause: err}
	}
	return refusal, Status(refusal.Code)
}

// refuse answers with a problem. This is the one place where a request's error is logged.
func (c *call) refuse(route string, err error) {
	refusal, status := Refusal(err)
	level := slog.LevelDebug
	switch {
	case c.echo.Request().Context().Err() != nil && refusal.Code == govern.CodeUnavailable:
		// The client hung up, which is no fault of the database's, and must not count as one.
		c.echo.Response().WriteHeader(statusClientGone)
		return
	case refusal.Code == govern.CodeInternal:
		level = slog.LevelError
	case status >= http.StatusInternalServerError:
		level = slog.LevelWarn
	}
	attrs := []any{"route", route, "code", refusal.Code}
	if id, err := c.id(""); err == nil && strings.Contains(route, "/action-proposals/") {
		attrs = append(attrs, "proposal_id", id)
	}
	if refusal.Cause != nil {
		attrs = append(attrs, "error", refusal.Cause)
	}
	c.Log.Log(c.ctx, level, "request refused", attrs...)

	c.discardBody()
	header := c.echo.Response().Header()
	header.Del("Idempotent-Replayed")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	body, _ := strictjson.Marshal(problem{ // strings and numbers always encode
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: refusal.Code, Detail: refusal.Detail, Field: refusal.Field, ProposalID: refusal.ProposalID,
	})
	c.write(status, "application/problem+json", body)
}

// unrouted answers the requests that match no route.
func (a *api) unrouted(err error, e echo.Context) {
	switch {
	case errors.Is(err, echo.ErrMethodNotAllowed):
		err = govern.Errorf(govern.CodeMethodNotAllowed, "this path does not take that method; see the Allow header")
	case errors.Is(err, echo.ErrNotFound):
		err = govern.Errorf(govern.CodeNotFound, "no such path; /openapi.json lists them")
	}
	c := &call{api: a, echo: e, ctx: e.Request().Context()}
	c.refuse("none", err)
	a.Metrics.Requests.WithLabelValues("none", strconv.Itoa(e.Response().Status)).Inc()
}
