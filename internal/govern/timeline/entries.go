package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

var facts = map[govern.Status]struct {
	tone     Tone
	headline string
}{
	govern.StatusProposed:  {Neutral, "Proposed"},
	govern.StatusFailed:    {Bad, "Delivery failed"},
	govern.StatusDelivered: {Good, "Delivered"},
	govern.StatusAccepted:  {Good, "Accepted"},
	govern.StatusExpired:   {Neutral, "Expired"},
	govern.StatusRejected:  {Neutral, "Rejected"}, // a reviewer's no is the system at work, not a fault
	govern.StatusExecuted:  {Good, "Executed"},
}

var meanings = map[govern.DiscrepancyKind]string{
	govern.ConflictingDecisions:     "The host reported both accepted and rejected.",
	govern.ExecutedDespiteRejection: "The host executed an action that was rejected.",
	govern.ExecutedDespiteExpiry:    "The host executed an action that expired or was withdrawn.",
	govern.AcceptedDespiteExpiry:    "A reviewer accepted an action that expired or was withdrawn.",
	govern.HostRefMismatch:          "The host gave a second host_ref, so it may have made two records.",
	govern.ExecutedWithoutPermit:    "The host executed without the permit that this proposal needs.",
	govern.AcceptanceOverdue:        "The host executed, and has reported no acceptance.",
	govern.ExecutionOverdue:         "The action was accepted, and the host has reported no execution.",
	govern.ReceiptOverdue:           "A permit was redeemed, and no receipt says how the action ended.",
}

// Meaning says in a sentence what a kind of discrepancy is.
func Meaning(kind govern.DiscrepancyKind) string { return meanings[kind] }

// OfEvent returns the entry for one fact or receipt.
func OfEvent(e govern.Event, keys []govern.KeyName) Entry {
	entry := Entry{At: e.RecordedAt, Kind: KindFact, Tone: facts[e.Status].tone, Headline: facts[e.Status].headline}
	switch e.Outcome {
	case govern.OutcomeSucceeded:
		entry.Kind, entry.Tone, entry.Headline = KindReceipt, Good, "Receipt: succeeded"
	case govern.OutcomeFailed:
		entry.Kind, entry.Tone, entry.Headline = KindReceipt, Bad, "Receipt: failed, and nothing was changed"
	}
	omitted := ""
	if e.DetailOmitted {
		omitted = "what the host sent is too large for this trace; the feed has it"
	}
	return entry.with(
		Detail{"actor", strictjson.Text(e.Actor)},
		Detail{"reason", e.Reason},
		Detail{"host_ref", e.HostRef},
		Detail{"occurred", formatTime(*cmp.Or(e.OccurredAt, &time.Time{}))},
		Detail{"permit", id(*cmp.Or(e.PermitID, &uuid.Nil))},
		Detail{"evidence", string(e.Evidence)},
		Detail{"extra", string(e.Extra)},
		Detail{"omitted", omitted},
		Detail{"writer", writer(e, keys)},
	)
}

// writer names who vouches for an event, unless it is Govern acting alone.
func writer(e govern.Event, keys []govern.KeyName) string {
	if e.KeyID == nil {
		return ""
	}
	key := govern.KeyName{KeyID: *e.KeyID}
	if i := slices.IndexFunc(keys, func(k govern.KeyName) bool { return k.KeyID == key.KeyID }); i >= 0 {
		key = keys[i]
	}
	return fmt.Sprintf("%s, with %s", e.Writer, key)
}

func attemptEntry(a govern.Attempt) Entry {
	entry := Entry{At: a.StartedAt, Kind: KindAttempt, Tone: Bad}
	if entry.Headline = fmt.Sprintf("Attempt %d: %s (%d ms)", a.Number, a.Error, a.DurationMS); a.Error == "" {
		entry.Tone, entry.Headline = Good, fmt.Sprintf("Attempt %d: the host answered %d (%d ms)", a.Number, a.StatusCode, a.DurationMS)
	}
	return entry.with(Detail{"reply", strings.TrimSpace(a.Reply)})
}

// omissionEntry stands for the attempts that a trace leaves out after the given one.
func omissionEntry(after govern.Attempt, omitted int) Entry {
	return Entry{At: after.StartedAt, Kind: KindAttempt, Tone: Neutral, Headline: fmt.Sprintf("Attempts left out here: %d", omitted)}
}

func permitEntry(p *govern.Permit) Entry {
	entry := Entry{At: p.IssuedAt, Kind: KindPermit, Tone: Neutral, Headline: "Permit issued"}
	var expires string
	if p.State == govern.PermitIssued {
		expires = formatTime(p.ExpiresAt)
	}
	if p.State == govern.PermitVoid {
		entry.Headline += ", never redeemed, and returned to its grant"
	}
	return entry.with(Detail{"grant", id(p.GrantID)}, Detail{"permit", id(p.ID)}, Detail{"expires", expires})
}

func redemptionEntry(p *govern.Permit) Entry {
	return Entry{At: p.RedeemedAt, Kind: KindRedemption, Tone: Good, Headline: "Permit redeemed"}.with(Detail{"permit", id(p.ID)})
}

func openingEntry(d *govern.Discrepancy) Entry {
	return Entry{At: d.OpenedAt, Kind: KindDiscrepancy, Tone: Bad, Headline: "Discrepancy opened: " + string(d.Kind)}.with(
		Detail{"meaning", Meaning(d.Kind)}, Detail{"permit", id(d.PermitID)}, Detail{"id", id(d.ID)})
}

func closingEntry(d *govern.Discrepancy) Entry {
	how := "resolved"
	if d.ResolvedBy == "" {
		how = "closed itself"
	}
	return Entry{At: d.ClosedAt, Kind: KindDiscrepancy, Tone: Neutral, Headline: "Discrepancy " + how + ": " + string(d.Kind)}.with(
		Detail{"by", d.ResolvedBy}, Detail{"note", d.Note})
}

func (e Entry) with(details ...Detail) Entry {
	e.Details = slices.DeleteFunc(details, func(d Detail) bool { return d.Value == "" })
	return e
}

func id(value uuid.UUID) string {
	if value == uuid.Nil {
		return ""
	}
	return value.String()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(strictjson.TimeLayout)
}
