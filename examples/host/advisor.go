package host

import (
	"context"
	"encoding/json"

	"github.com/tonetify/govern/client"
)

// advice is the output of event_advisor.
type advice struct {
	// SuggestedKind is the kind of proposal to make, if any.
	SuggestedKind string `json:"suggested_kind,omitempty"`
	Advice        string `json:"advice"`
}

// advise is the tool event_advisor: given {"event_state": …}, it says what the
// shop does for ticket holders. Like any tool it only answers; a change needs a
// proposal.
func advise(_ context.Context, call *client.Invocation) (any, error) {
	var input struct {
		EventState string `json:"event_state"`
	}
	// An agent can mend its input from an answer, but not from a 502.
	if json.Unmarshal(call.Input, &input) != nil {
		input.EventState = ""
	}
	switch input.EventState {
	case "cancelled":
		return advice{SuggestedKind: refundKind, Advice: "Refund the tickets in full."}, nil
	case "postponed":
		return advice{Advice: "The tickets hold for the new date. Ask the buyer before you propose a refund."}, nil
	case "scheduled":
		return advice{Advice: "The event goes ahead, so no refund is due."}, nil
	default:
		return advice{Advice: "Give event_state as scheduled, postponed or cancelled."}, nil
	}
}
