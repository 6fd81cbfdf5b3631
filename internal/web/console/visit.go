package console

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/web/httpapi"
)

const (
	answerWithin = 4500 * time.Millisecond // so that a silent database means a prompt 503
	sendWithin   = 20 * time.Second
	maxFormBytes = 64 << 10 // the longest note, with every character percent-encoded
	maxVisits    = 4        // at once: people must not take the connections that agents and hosts need
	pageSize     = 50
)

// visit is one request on its way through a handler.
type visit struct {
	*console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	key govern.Key // zero until signedIn has let the visitor in
}

func (c *console) handler(handle func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, w: w, r: r}
		if err := v.serve(handle); err != nil {
			v.refuse(err)
		}
	}
}

func (v *visit) serve(handle func(*visit) error) error {
	if v.origins.Check(v.r) != nil {
		return govern.Errorf(govern.CodeForbidden, "this form was sent from another site, so nothing was done")
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if err := v.r.ParseForm(); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return govern.Errorf(govern.CodeBodyTooLarge, "the form is larger than %d KiB", maxFormBytes>>10)
		}
		return govern.Invalid("the address or the form", "is not encoded correctly")
	}
	var cancel context.CancelFunc
	v.ctx, cancel = context.WithTimeout(v.r.Context(), answerWithin)
	defer cancel()
	return handle(v)
}

// signedIn lets only a signed-in visitor reach a handler.
func signedIn(handle func(*visit) error) func(*visit) error {
	return func(v *visit) (err error) {
		if v.key, err = v.sessionKey(); err != nil {
			return err
		}
		caller := share.CallerOf(v.key)
		leave, err := v.seats.Turn(v.ctx, caller)
		if err != nil {
			return err
		}
		defer leave()
		v.ctx = share.For(v.ctx, caller)
		return handle(v)
	}
}

// problem is the page for a refusal.
type problem struct {
	Status              int
	Title, Detail, Back string
	Passing             bool // the same request may well work in a moment
	Posted              bool
}

// refuse answers with a page that says what went wrong. This is the one place where a visit's error is logged.
func (v *visit) refuse(err error) {
	refusal, status := httpapi.Refusal(err)
	if status == http.StatusUnauthorized {
		v.redirect(Path + "/sign-in?" + url.Values{"next": {v.back()}}.Encode())
		return
	}
	page := problem{Status: status, Title: http.StatusText(status), Detail: refusal.Detail, Back: v.back(), Posted: v.r.Method == http.MethodPost}
	level := slog.LevelDebug
	switch refusal.Code {
	case govern.CodeInternal:
		level = slog.LevelError
	case govern.CodeUnavailable:
		page.Title, page.Passing = "The database is not answering", true
	case govern.CodeOverloaded:
		page.Title, page.Passing = "Govern is busy", true
	default:
		if page.Posted {
			page.Title = "Nothing was changed"
		}
	}
	if page.Passing {
		v.w.Header().Set("Retry-After", "1")
		if v.r.Context().Err() == nil { // a visitor who hung up is no fault of the database's
			level = slog.LevelWarn
		}
	}
	v.Log.Log(v.r.Context(), level, "page refused", "route", v.r.Pattern, "code", refusal.Code, "error", refusal.Cause)
	if err := v.render(status, "problem", page.Title, page); err != nil {
		v.Log.ErrorContext(v.r.Context(), "render a refusal", "error", err)
		http.Error(v.w, page.Title, status)
	}
}

// back returns the page to come back to: this one, or the one that a form was sent from.
func (v *visit) back() string {
	if v.r.Method == http.MethodPost {
		return withinConsole(v.r.PostForm.Get("next"))
	}
	return withinConsole(v.r.URL.RequestURI())
}

// write sends the body. A visitor who does not read it cannot keep a seat for long.
func (v *visit) write(body []byte) {
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(sendWithin))
	_, _ = v.w.Write(body) // fails only if the visitor has gone
}

func (v *visit) may(right govern.Right) bool { return v.key.May(right) == nil }

func (v *visit) redirect(to string) { http.Redirect(v.w, v.r, to, http.StatusSeeOther) }

// param returns a query parameter, without the spaces that pasting brings.
func (v *visit) param(name string) string { return strings.TrimSpace(v.r.Form.Get(name)) }
