package govern_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

// permitStory is an accepted proposal that needs a permit, and a grant of two.
func permitStory() (*story, *govern.Grant) {
	s := newStory(govern.ExpiryByEither)
	grant := &govern.Grant{ID: govern.NewID(), Reach: govern.Scope{WorkspaceID: 1, HostID: 1}, Kinds: []string{"refund"}, Left: new(int64(2))}
	s.PermitRequired, s.Grants = true, []*govern.Grant{grant}
	s.play("accepted")
	return s, grant
}

// permitStep is a step in the chain. Its number is the permit that it concerns, from 1, or 0 for none.
type permitStep struct {
	verb   string
	permit int
}

func (s *story) take(step permitStep) (err error) {
	switch step.verb {
	case "issue":
		_, err = s.IssuePermit([]byte{byte(step.permit)}, s.now)
	case "redeem":
		_, err = s.Redeem([]byte{byte(step.permit)}, s.now)
	case "revoke":
		s.Grants[0].RevokedAt = new(s.now)
	default:
		receipt := govern.Event{Type: govern.EventReceipt, Outcome: govern.Outcome(step.verb), IdempotencyKey: s.newKey()}
		if step.permit > 0 {
			receipt.PermitID = &s.Permits[step.permit-1].ID
		}
		_, _, err = s.AddReceipt(receipt, s.now)
	}
	return err
}

func TestPermitChain(t *testing.T) {
	t.Parallel()
	verb := func(verb string) func(int) permitStep { return func(n int) permitStep { return permitStep{verb, n} } }
	issue, redeem, failed, succeeded, revoke := verb("issue"), verb("redeem"), verb("failed"), verb("succeeded"), verb("revoke")(0)
	for _, c := range []struct {
		steps   []any
		refusal govern.Code // of the last step
		want    string      // the status, the permits, how many count against the grant, the open discrepancies
	}{
		{[]any{issue(1), redeem(1), succeeded(1)}, "", "executed [succeeded] 1 []"},
		{[]any{issue(1), redeem(1), "executed", time.Hour}, "", "executed [redeemed] 1 []"},
		{[]any{issue(1), redeem(1), redeem(1)}, govern.CodePermitSpent, "accepted [redeemed] 1 []"},
		{[]any{issue(1), redeem(1), failed(1), redeem(1)}, govern.CodePermitSpent, "accepted [failed] 1 []"},
		{[]any{issue(1), redeem(1), succeeded(1), issue(2)}, govern.CodeNotAccepted, "executed [succeeded] 1 []"},
		{[]any{issue(1), redeem(9)}, govern.CodeNotFound, "accepted [issued] 1 []"},

		{[]any{issue(1), issue(2), redeem(1)}, govern.CodePermitExpired, "accepted [void issued] 1 []"},
		{[]any{issue(1), 5*time.Minute - 1, redeem(1)}, "", "accepted [redeemed] 1 []"},
		{[]any{issue(1), 5 * time.Minute, redeem(1)}, govern.CodePermitExpired, "accepted [void] 0 []"},
		{[]any{issue(1), failed(1), redeem(1)}, govern.CodePermitExpired, "accepted [void] 0 []"},

		{[]any{issue(1), redeem(1), time.Hour, issue(2)}, govern.CodePermitOutstanding, "accepted [redeemed] 1 [receipt_overdue]"},
		{[]any{issue(1), redeem(1), 15*time.Minute - 1}, "", "accepted [redeemed] 1 []"},
		{[]any{issue(1), redeem(1), 15 * time.Minute, failed(1), issue(2), redeem(2), 15 * time.Minute}, "", "accepted [failed redeemed] 2 [receipt_overdue]"},
		{[]any{issue(1), redeem(1), time.Hour, succeeded(0)}, "", "executed [redeemed] 1 []"},
		{[]any{issue(1), redeem(1), failed(0), issue(2)}, govern.CodePermitOutstanding, "accepted [redeemed] 1 []"},
		{[]any{issue(1), redeem(1), failed(1), issue(2), redeem(2), failed(1), issue(3)}, govern.CodePermitOutstanding, "accepted [failed redeemed] 2 []"},
		{[]any{issue(1), redeem(1), failed(1), issue(2), issue(3)}, "", "accepted [failed void issued] 2 []"},
		{[]any{issue(1), redeem(1), failed(1), issue(2), redeem(2), failed(2), issue(3)}, govern.CodeNoAuthority, "accepted [failed failed] 2 []"},
		{[]any{24 * time.Hour, issue(1)}, "", "accepted [issued] 1 [execution_overdue]"},

		{[]any{revoke, issue(1)}, govern.CodeNoAuthority, "accepted [] 0 []"},
		{[]any{issue(1), revoke, redeem(1)}, govern.CodeNoAuthority, "accepted [issued] 1 []"},
		{[]any{issue(1), "expired", redeem(1)}, govern.CodeNotAccepted, "expired [issued] 1 []"},
		{[]any{issue(1), "rejected", redeem(1)}, govern.CodeNotAccepted, "rejected [issued] 1 [conflicting_decisions]"},
		{[]any{storyLifetime, issue(1)}, govern.CodeProposalExpired, "accepted [] 0 [execution_overdue]"},
		{[]any{storyLifetime - 1, issue(1), time.Duration(1), redeem(1)}, govern.CodeProposalExpired, "accepted [issued] 1 [execution_overdue]"},

		{[]any{"executed"}, "", "executed [] 0 [executed_without_permit]"},
		{[]any{issue(1), succeeded(1)}, "", "executed [void] 0 [executed_without_permit]"},
		{[]any{issue(1), redeem(1), failed(1), succeeded(1)}, "", "executed [failed] 1 [executed_without_permit]"},
		{[]any{issue(1), redeem(1), "executed", failed(1)}, "", "executed [failed] 1 [executed_without_permit]"},
		{[]any{issue(1), redeem(1), succeeded(1), failed(1)}, "", "executed [succeeded] 1 []"},
	} {
		s, grant := permitStory()
		var refusal govern.Code
		for _, step := range c.steps {
			if refusal != "" {
				t.Fatalf("%v: refused with %s before %v", c.steps, refusal, step)
			}
			if inChain, ok := step.(permitStep); ok {
				refusal = govern.CodeOf(s.take(inChain))
			} else {
				refusal = s.play(step)
			}
		}
		var states []govern.PermitState
		for _, permit := range s.Permits {
			states = append(states, permit.State)
		}
		if got := fmt.Sprintf("%s %v %d %v", s.Status, states, grant.Used, s.OpenDiscrepancies); refusal != c.refusal || got != c.want {
			t.Errorf("%v: got %q and %q, want %q and %q", c.steps, refusal, got, c.refusal, c.want)
		}
	}
}

func TestGrantCoversOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	for name, narrow := range map[string]func(*govern.Grant, time.Time){
		"workspace": func(g *govern.Grant, _ time.Time) { g.Reach.WorkspaceID = 2 },
		"host":      func(g *govern.Grant, _ time.Time) { g.Reach.HostID = 2 },
		"profile":   func(g *govern.Grant, _ time.Time) { g.Reach.ProfileID = 2 },
		"kind":      func(g *govern.Grant, _ time.Time) { g.Kinds = []string{"Refund"} },
		"tenant":    func(g *govern.Grant, _ time.Time) { g.HostTenant = new("acme") },
		"time":      func(g *govern.Grant, now time.Time) { g.ExpiresAt = &now },
	} {
		s, grant := permitStory()
		narrow(grant, s.now)
		if _, err := s.IssuePermit(nil, s.now); govern.CodeOf(err) != govern.CodeNoAuthority {
			t.Errorf("a grant for another %s gives %v", name, err)
		}
	}
}

func TestPermitsAndReceiptsAreLimited(t *testing.T) {
	t.Parallel()
	for _, step := range []permitStep{{"issue", 1}, {"failed", 0}} {
		s, _ := permitStory()
		for range govern.MaxRepeats {
			if err := s.take(step); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.take(step); govern.CodeOf(err) != govern.CodeLimitReached {
			t.Errorf("%v past the limit gives %v", step, err)
		}
		if err := s.take(permitStep{"succeeded", 0}); err != nil || s.Execution.Outcome != govern.OutcomeSucceeded {
			t.Errorf("the limit on %v keeps out a success: %v", step, err)
		}
	}
}
