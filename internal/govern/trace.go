package govern

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// Trace is everything on record about one proposal, each list oldest first.
type Trace struct {
	Proposal      Proposal       `json:"-"`
	Facts         []Event        `json:"facts"`
	Attempts      []Attempt      `json:"attempts"`
	Permits       []*Permit      `json:"permits"`
	Receipts      []Event        `json:"receipts"`
	Discrepancies []*Discrepancy `json:"discrepancies"`
	Keys          []KeyName      `json:"keys"` // those that wrote its facts and receipts

	// AttemptsOmitted counts the attempts that are left out, which came after the first FirstTracedAttempts.
	AttemptsOmitted int `json:"attempts_omitted"`
}

// Events returns the facts and the receipts together, in sequence.
func (t *Trace) Events() []Event {
	return slices.SortedFunc(slices.Values(slices.Concat(t.Facts, t.Receipts)), func(a, b Event) int { return cmp.Compare(a.Sequence, b.Sequence) })
}

// JSON returns the trace as a key of the given role may see it.
func (t *Trace) JSON(viewer Role) (jsontext.Value, error) {
	proposal, err := t.Proposal.JSON(viewer)
	if err != nil {
		return nil, err
	}
	visible := struct {
		Rendered jsontext.Value `json:"proposal"`
		Trace
	}{proposal, *t}
	if viewer == RoleAgent {
		// A sink's reply is the host's own text, and may say more than an agent should know.
		visible.Attempts = make([]Attempt, len(t.Attempts))
		for i, attempt := range t.Attempts {
			attempt.Reply = ""
			visible.Attempts[i] = attempt
		}
	}
	return strictjson.Marshal(&visible)
}
