//go:build upgrade

package upgrade_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

type event struct {
	ProposalID string `json:"proposal_id"`
	Sequence   int    `json:"sequence"`
}

// bookmark is what a reader of the feed has seen, and the cursor that it keeps.
type bookmark struct {
	seen   []event
	cursor string
}

// bookmark leaves a new reader at the end of the feed.
func (h *history) bookmark() {
	h.t.Helper()
	h.bookmarks = append(h.bookmarks, h.readOn(bookmark{}))
}

// readOn follows the feed until the reader has seen as many events as the traces hold, and wants the same ones.
func (h *history) readOn(b bookmark) bookmark {
	h.t.Helper()
	var stored []event
	for _, p := range h.proposals {
		trace := decode[struct{ Facts, Receipts []event }](h.t, h.send(get(h.adminKey, p.path("/trace")), http.StatusOK).Body)
		stored = slices.Concat(stored, trace.Facts, trace.Receipts)
	}
	await(h.t, func() error {
		path := "lifecycle-events?limit=1000"
		if b.cursor != "" {
			path += "&cursor=" + url.QueryEscape(b.cursor)
		}
		page := decode[struct {
			Data   []event `json:"data"`
			Cursor string  `json:"next_cursor"`
		}](h.t, h.send(get(h.adminKey, path), http.StatusOK).Body)
		if b = (bookmark{slices.Concat(b.seen, page.Data), page.Cursor}); len(b.seen) < len(stored) {
			return fmt.Errorf("the feed has carried %d of %d events", len(b.seen), len(stored))
		}
		return nil
	})
	missed := slices.DeleteFunc(slices.Clone(stored), func(e event) bool { return slices.Contains(b.seen, e) })
	if len(missed) > 0 || len(b.seen) != len(stored) {
		h.t.Errorf("the feed carried %d events for %d that are stored, and missed %v", len(b.seen), len(stored), missed)
	}
	return b
}
