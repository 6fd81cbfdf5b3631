package host

import (
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"time"

	"github.com/tonetify/govern/client"
)

const (
	// maxCards bounds each of the page's two lists.
	maxCards = 50
	// patience is how long a button waits, so that the next page shows the result.
	patience = 2 * time.Second
)

//go:embed page.html style.css
var files embed.FS

var pageTemplate = template.Must(template.ParseFS(files, "page.html"))

type page struct {
	Open, Done []card
	// OpenCount includes the reviews that did not fit.
	OpenCount int
	// Working makes the page reload itself.
	Working bool
}

func (h *Host) showPage(w http.ResponseWriter, r *http.Request) {
	var p page
	for _, review := range h.reviews.newestFirst() {
		list := &p.Done
		if review.State == stateWaiting || review.State == stateWorking {
			list = &p.Open
			p.OpenCount++
		}
		if len(*list) < maxCards {
			*list = append(*list, newCard(review))
		}
		p.Working = p.Working || review.State == stateWorking
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	// An agent wrote most of this page, and a frame could steal a click on Accept.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'")
	if err := pageTemplate.Execute(w, p); err != nil {
		h.log.WarnContext(r.Context(), "review page not sent", "error", err)
	}
}

func showStyle(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, files, "style.css")
}

func (h *Host) handleDecision(decision client.Status) http.HandlerFunc {
	from := []state{stateWaiting}
	if decision == client.StatusAccepted {
		from = append(from, stateBlocked)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("proposal")
		review, err := h.reviews.move(id, stateWorking, "", from...)
		if errors.Is(err, errNoReview) {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}

		// The decision stands even if the reviewer closes the tab.
		done := h.spawn(func(ctx context.Context) {
			result, note := h.carryOut(ctx, review, decision)
			_, _ = h.reviews.move(id, result, note, stateWorking) // Only this job moves it on.
			h.log.InfoContext(ctx, "review decided", "proposal_id", id, "state", result)
		})
		select {
		case <-done:
		case <-time.After(patience):
		}
		http.Redirect(w, r, "/#"+url.PathEscape(review.Ref()), http.StatusSeeOther)
	}
}
