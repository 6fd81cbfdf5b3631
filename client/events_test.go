package client_test

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/lossy"
)

// take reads the feed up to the first event of the proposal last.
func take(t *testing.T, c *client.Client, from client.Cursor, last string) (ids []string, resume []client.Cursor) {
	t.Helper()
	for event, err := range c.Events(t.Context(), from) {
		must(t, err)
		ids, resume = append(ids, event.ProposalID), append(resume, event.Resume)
		if event.ProposalID == last {
			break
		}
	}
	return ids, resume
}

func TestEventsSkipNothingAcrossPagesAndRestarts(t *testing.T) {
	t.Parallel()
	f := start(t)
	var want []string
	for range 105 {
		want = append(want, f.shop.Propose())
	}
	f.network.Plan("lifecycle-events", lossy.LoseReply, lossy.Pass, lossy.LoseReply)
	got, resume := take(t, f.agent, client.FromStart, want[104])
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}

	want = append(want, f.shop.Propose())
	for _, handled := range []int{0, 50, 99, 100, 104} {
		got, _ := take(t, f.agent, resume[handled], want[105])
		if rest := want[handled+1:]; len(got) < len(rest) || !slices.Equal(got[len(got)-len(rest):], rest) {
			t.Errorf("after event %d, got %v", handled, got)
		}
	}
	got, _ = take(t, f.agent, resume[104], want[105])
	equal(t, "events after the end of a page", len(got), 1)
}

func TestFromNowSurvivesALostPoll(t *testing.T) {
	t.Parallel()
	f := start(t)
	old := f.shop.Propose()
	take(t, f.host, client.FromStart, old)

	made := make(chan string, 1)
	f.network.Plan("lifecycle-events", lossy.Pass, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		made <- f.shop.Propose()
		lossy.LoseReply(w, r, server)
	})
	for event, err := range f.host.Events(t.Context(), client.FromNow) {
		must(t, err)
		equal(t, "the first event's proposal", event.ProposalID, <-made)
		break
	}
}

func TestEventsEndWithAnError(t *testing.T) {
	t.Parallel()
	f := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.network.Plan("lifecycle-events", lossy.Pass, before(cancel))
	var errs []error
	for _, err := range f.agent.Events(ctx, client.FromStart) {
		errs = append(errs, err)
	}
	equal(t, "errors", len(errs), 1)
	wantError(t, errs[0], context.Canceled)
}
