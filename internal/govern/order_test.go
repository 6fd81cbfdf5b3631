package govern_test

import (
	"flag"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/tonetify/govern/internal/govern"
)

func TestMain(m *testing.M) {
	// Before the command line is parsed, which may therefore choose another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// arrival is something that can reach a record at any point of its life, and more than once.
type arrival struct {
	key     string
	what    string // a status, or "receipt" for one of success
	hostRef string
}

func (a arrival) applyTo(s *story) (err error) {
	switch a.what {
	case "delivered":
		s.attempt(1, "", a.hostRef)
	case "receipt":
		_, _, err = s.AddReceipt(govern.Event{Type: govern.EventReceipt, Outcome: govern.OutcomeSucceeded, IdempotencyKey: a.key}, s.now)
	default:
		fact := hostFact(govern.Status(a.what), a.key)
		fact.HostRef = a.hostRef
		_, _, err = s.Report(fact, s.now)
	}
	return err
}

// sumOf works out, from the set alone, which facts there are and what they add up to.
func sumOf(set []arrival, failed, withdrawn, permitRequired bool) (has map[string]bool, _ govern.Status, open []govern.DiscrepancyKind) {
	has = map[string]bool{"proposed": true, "failed": failed, "expired": withdrawn}
	refs := map[string]bool{}
	for _, a := range set {
		has[a.what], refs[a.hostRef] = true, true
	}
	has["executed"] = has["executed"] || has["receipt"]
	for kind, holds := range map[govern.DiscrepancyKind]bool{
		"conflicting_decisions":      has["accepted"] && has["rejected"],
		"executed_despite_rejection": has["executed"] && has["rejected"],
		"executed_despite_expiry":    has["executed"] && has["expired"],
		"accepted_despite_expiry":    has["accepted"] && withdrawn,
		"executed_without_permit":    has["executed"] && permitRequired,
		"host_ref_mismatch":          refs["one"] && refs["two"],
	} {
		if holds {
			open = append(open, kind)
		}
	}
	slices.Sort(open)
	ranking := []string{"executed", "rejected", "expired", "accepted", "delivered", "failed", "proposed"}
	return has, govern.Status(ranking[slices.IndexFunc(ranking, func(status string) bool { return has[status] })]), open
}

func TestOrderAndRepeatsOfFactsDoNotMatter(t *testing.T) {
	t.Parallel()
	arrivals := rapid.Custom(func(t *rapid.T) (a arrival) {
		a.what = rapid.SampledFrom([]string{"delivered", "accepted", "expired", "rejected", "executed", "receipt"}).Draw(t, "what")
		if a.what != "receipt" {
			a.hostRef = rapid.SampledFrom([]string{"", "one", "two"}).Draw(t, "host_ref")
		}
		return a
	})
	rapid.Check(t, func(t *rapid.T) {
		// Govern writes these two only on an undecided proposal, so they come first or never.
		failed, withdrawn := rapid.Bool().Draw(t, "failed"), rapid.Bool().Draw(t, "withdrawn")
		permitRequired := rapid.Bool().Draw(t, "permit_required")
		set := rapid.SliceOfN(arrivals, 1, 6).Draw(t, "set")
		for i := range set {
			set[i].key = strconv.Itoa(i)
		}
		has, wantStatus, wantOpen := sumOf(set, failed, withdrawn, permitRequired)

		for range 10 {
			s := newStory(govern.ExpiryByEither)
			if s.PermitRequired = permitRequired; failed {
				s.play(storyWindow)
			}
			if withdrawn {
				s.play("withdrawn")
			}
			repeats := rapid.SliceOfN(rapid.SampledFrom(set), 0, 6).Draw(t, "repeats")
			for _, a := range rapid.Permutation(slices.Concat(set, repeats)).Draw(t, "order") {
				if err := a.applyTo(s); err != nil {
					t.Fatal(err)
				}
			}
			if s.Status != wantStatus || !slices.Equal(s.OpenDiscrepancies, wantOpen) || len(s.Discrepancies) != len(wantOpen) {
				t.Fatalf("got %s, want %s with each of %v once", s, wantStatus, wantOpen)
			}
			if slices.ContainsFunc(s.Events, func(e govern.Event) bool { return e.Type == govern.EventFact && !has[string(e.Status)] }) {
				t.Fatalf("%s has a fact that nobody sent", s)
			}
		}
	})
}
