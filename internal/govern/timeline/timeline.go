// Package timeline tells a proposal's trace as one story, for the CLI and the console.
package timeline

import (
	"slices"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

// Kind says what an entry tells of.
type Kind string

// The kinds.
const (
	KindFact        Kind = "fact"
	KindAttempt     Kind = "attempt"
	KindPermit      Kind = "permit"
	KindRedemption  Kind = "redemption"
	KindReceipt     Kind = "receipt"
	KindDiscrepancy Kind = "discrepancy"
)

// Tone says whether an entry is progress, trouble or neither.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Neutral Tone = "neutral"
)

// Entry is one thing that happened. Its headline is in Govern's own words.
type Entry struct {
	At       time.Time
	Kind     Kind
	Tone     Tone
	Headline string
	Details  []Detail
}

// Detail is a labelled value, never empty. The value may be anyone's text, and must be shown as text.
type Detail struct {
	Label, Value string
}

// Of returns all that a trace holds, oldest first.
//
// The times come from several machines' clocks, so they do not decide alone:
// facts and receipts keep their sequence, and nothing comes before its cause.
func Of(trace *govern.Trace) []Entry {
	events := history(trace.Events())

	// gaps[i] holds what happened just before events[i]; the last gap follows them all.
	gaps := make([][]Entry, len(events)+1)
	place := func(entry Entry, earliest, latest int) (gap int) {
		gap = max(earliest, min(events.gapAt(entry.At), latest))
		gaps[gap] = append(gaps[gap], entry)
		return gap
	}

	proposed, end := events.gapAfter(govern.StatusProposed), len(events)
	latest := events.gapBefore(func(e govern.Event) bool { return e.Status == govern.StatusDelivered })
	for i, attempt := range trace.Attempts {
		place(attemptEntry(attempt), proposed, latest)
		if trace.AttemptsOmitted > 0 && i+1 == govern.FirstTracedAttempts {
			place(omissionEntry(attempt, trace.AttemptsOmitted), proposed, latest)
			latest = end // the first success may be among those left out
		}
		if attempt.Error == "" {
			latest = end // only the attempts up to the first success led to the delivered fact
		}
	}
	for _, permit := range trace.Permits {
		receipt := events.gapBefore(func(e govern.Event) bool { return e.PermitID != nil && *e.PermitID == permit.ID })
		issued := place(permitEntry(permit), events.gapAfter(govern.StatusAccepted), receipt)
		if !permit.RedeemedAt.IsZero() {
			place(redemptionEntry(permit), issued, receipt)
		}
	}
	for _, discrepancy := range trace.Discrepancies {
		opened := place(openingEntry(discrepancy), proposed, end)
		if !discrepancy.Open() {
			place(closingEntry(discrepancy), opened, end)
		}
	}

	var entries []Entry
	for i, gap := range gaps {
		slices.SortStableFunc(gap, func(a, b Entry) int { return a.At.Compare(b.At) })
		entries = append(entries, gap...)
		if i < len(events) {
			entries = append(entries, OfEvent(events[i], trace.Keys))
		}
	}
	return entries
}

// history is a proposal's facts and receipts, in sequence.
type history []govern.Event

// gapBefore returns the gap before the first event that matches, or the last gap.
func (h history) gapBefore(match func(govern.Event) bool) int {
	if i := slices.IndexFunc(h, match); i >= 0 {
		return i
	}
	return len(h)
}

// gapAfter returns the gap after the first fact with a status, or the first gap.
func (h history) gapAfter(status govern.Status) int {
	return slices.IndexFunc(h, func(e govern.Event) bool { return e.Status == status }) + 1
}

func (h history) gapAt(t time.Time) int {
	return h.gapBefore(func(e govern.Event) bool { return e.RecordedAt.After(t) })
}
