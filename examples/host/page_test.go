package host_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/testkit/browsertest"
)

// awkwardProposal has markup, a word wider than any screen, evidence in odd
// shapes, and two amounts that differ only in case.
var awkwardProposal = fmt.Sprintf(`{
	"bot_profile_id": "operations_assistant", "kind": "refund_order", "idempotency_key": "awkward",
	"display": {"title": "<img src=x onerror=\"document.title='owned'\">退款", "body": %q},
	"payload": {"order_id": 9007199254740993, "amount": 1.00, "Amount": 4999.5, "currency": "TWD"},
	"review_payload": {"summary": 1.10, "evidence": "<b>one</b>", "risk": null, "other": [[1], {"a": {}}]}
}`, strings.Repeat("W", 150))

func TestReviewPageInABrowser(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.grant()
	b := browsertest.Start(t)
	wantText := func(selector string, wants ...string) {
		t.Helper()
		text := b.Text(selector)
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%s shows %q, want %q in it", selector, text, want)
			}
		}
	}
	card := func(id string) string { return "#review-" + id }

	b.Do(chromedp.Navigate(s.page))
	wantText("main", "Nothing is waiting.")

	dismissed, accepted := s.Deliver(examples.Proposal(1)), s.Deliver(examples.Proposal(2))
	awkward, waiting := s.Deliver([]byte(awkwardProposal)), s.Deliver(examples.Proposal(3))
	b.Do(chromedp.Reload())
	wantText(card(waiting), "Refund order 3", "週六的演出因颱風取消", "harbour-tickets", "notice-118", "level: low", "2400.00 TWD on order 3")
	// The page names the amount that would be paid, whichever the agent meant to show.
	wantText(card(awkward), "<img src=x", "<b>one</b>", "1.10", "4999.50 TWD on order 9007199254740993")

	b.Do(chromedp.Click(chromedp.CSS(card(accepted) + " .accept")))
	wantText(card(accepted)+".refunded", "Paid back 2400.00 TWD on order 2.")
	s.WaitForStatus(accepted, client.StatusExecuted)
	b.Do(chromedp.Click(chromedp.CSS(card(dismissed) + " .dismiss")))
	wantText(card(dismissed)+".dismissed", "Dismissed")
	s.WaitForStatus(dismissed, client.StatusRejected)
	if title := browsertest.Get(b, chromedp.Title()); title != "(2) Reviews · Example host" {
		t.Errorf("the title is %q", title)
	}

	backgrounds := map[string]bool{}
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"desktop", "light", 1100}, {"phone", "dark", 360}} {
		b.Screen(screen.width, 800, screen.scheme)
		b.Screenshot(screen.name)
		if b.ScrollsSideways() {
			t.Errorf("the page is too wide for a %s", screen.name)
		}
		backgrounds[browsertest.Get(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`))] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark have the same background: %v", backgrounds)
	}
}
