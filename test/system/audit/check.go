package audit

import (
	"fmt"
	"slices"
)

// Rule is a promise of Govern's.
type Rule string

// The promises that Check holds a run to.
const (
	Stored       Rule = "every acknowledged proposal is stored"
	StoredOnce   Rule = "an idempotency key makes one proposal"
	Arrived      Rule = "every acknowledged proposal arrived"
	Delivered    Rule = "every proposal reads as delivered or later"
	NoStrangers  Rule = "nothing arrived that is not stored"
	Unchanged    Rule = "a proposal's bytes never change"
	ReportedOnce Rule = "every acknowledged fact and receipt is stored once"
	NotInvented  Rule = "no decision, execution or receipt that the host did not send"
	HighestFact  Rule = "a proposal's status is the highest among its facts"
	FeedComplete Rule = "the feed carries every stored fact and receipt once, and nothing else"
	ActedOnce    Rule = "no action runs twice"
	Approved     Rule = "no action runs unapproved"
	PermitsTrue  Rule = "the permits that read as spent are those that were acted on"
	NotStranded  Rule = "every accepted proposal gets executed"
	NoSurprises  Rule = "the host meets only documented behaviour"
)

var statusOrder = []string{"proposed", "failed", "delivered", "accepted", "expired", "rejected", "executed"}

// Violation is one broken promise.
type Violation struct {
	Rule               Rule
	ProposalID, Detail string
}

func (v Violation) String() string {
	if v.ProposalID == "" {
		return fmt.Sprintf("broken: %s: %s", v.Rule, v.Detail)
	}
	return fmt.Sprintf("broken: %s: proposal %s: %s", v.Rule, v.ProposalID, v.Detail)
}

// Check returns every violation in the evidence, in no particular order.
func Check(e Evidence) []Violation {
	var found []Violation
	for _, surprise := range e.Host.Surprises {
		found = append(found, Violation{Rule: NoSurprises, Detail: surprise})
	}
	if e.Neighbour != nil {
		found = append(found, e.Neighbour.Check()...)
	}
	owners := map[string]string{}
	for _, trace := range e.Traces {
		p := trace.Proposal
		if other, taken := owners[p.Key]; taken {
			found = append(found, Violation{StoredOnce, p.ID, "shares its key with " + other})
		}
		owners[p.Key] = p.ID
	}
	for _, d := range sortIntoDossiers(e) {
		d.checkDelivery()
		d.checkBytes()
		d.checkReports()
		d.checkStatus()
		d.checkFeed()
		d.checkActions()
		found = append(found, d.violations...)
	}
	return found
}

// dossier is the evidence about one proposal. Its trace is empty if Govern does not hold it.
type dossier struct {
	id           string
	acknowledged []Acknowledgement
	arrivals     []Arrival
	reports      []Report
	actions      []Action
	feed         []Event
	trace        Trace
	violations   []Violation
}

func sortIntoDossiers(e Evidence) map[string]*dossier {
	all := map[string]*dossier{}
	of := func(id string) *dossier {
		if all[id] == nil {
			all[id] = &dossier{id: id}
		}
		return all[id]
	}
	for _, a := range e.Acknowledged {
		of(a.ProposalID).acknowledged = append(of(a.ProposalID).acknowledged, a)
	}
	for _, a := range e.Host.Arrivals {
		of(a.ProposalID).arrivals = append(of(a.ProposalID).arrivals, a)
	}
	for _, r := range e.Host.Reports {
		of(r.ProposalID).reports = append(of(r.ProposalID).reports, r)
	}
	for _, a := range e.Host.Actions {
		of(a.ProposalID).actions = append(of(a.ProposalID).actions, a)
	}
	for _, event := range e.Feed {
		of(event.ProposalID).feed = append(of(event.ProposalID).feed, event)
	}
	for _, trace := range e.Traces {
		of(trace.Proposal.ID).trace = trace
	}
	return all
}

func (d *dossier) require(holds bool, rule Rule, format string, args ...any) {
	if !holds {
		d.violations = append(d.violations, Violation{rule, d.id, fmt.Sprintf(format, args...)})
	}
}

func (d *dossier) stored() bool { return d.trace.Proposal.ID != "" }

func (d *dossier) events() []Event { return slices.Concat(d.trace.Facts, d.trace.Receipts) }

func (d *dossier) hostSent(claim string) bool {
	return slices.ContainsFunc(d.reports, func(r Report) bool { return r.Claim == claim })
}

func (d *dossier) checkDelivery() {
	if len(d.acknowledged) > 0 {
		d.require(d.stored(), Stored, "Govern does not hold it")
		kept := slices.ContainsFunc(d.arrivals, func(a Arrival) bool { return a.Kept })
		d.require(kept, Arrived, "the host kept none of %d attempts", len(d.arrivals))
	}
	d.require(d.stored() || len(d.arrivals) == 0, NoStrangers, "arrived %d times", len(d.arrivals))
}

func (d *dossier) checkBytes() {
	for _, a := range d.arrivals {
		d.require(a.Digest == d.arrivals[0].Digest, Unchanged, "two attempts differ")
	}
	for _, sent := range d.acknowledged {
		same := func(where, payload string) {
			d.require(payload == sent.Payload, Unchanged, "sent %s, %s %s", sent.Payload, where, payload)
		}
		if d.stored() {
			same("stored", string(d.trace.Proposal.Payload))
		}
		for _, a := range d.arrivals {
			same("delivered", a.Payload)
		}
		for _, a := range d.actions {
			same("acted on", a.Payload)
		}
	}
}

func (d *dossier) checkReports() {
	events := d.events()
	for _, r := range d.reports {
		if r.Acknowledged {
			copies := count(events, r.matches)
			d.require(copies == 1, ReportedOnce, "%s under key %s is stored %d times", r.Claim, r.Key, copies)
		}
	}
	for _, event := range events {
		switch event.Status {
		case "proposed", "failed", "delivered":
			// Govern's own to write.
		case "executed":
			d.require(d.hostSent("executed") || d.hostSent("succeeded"), NotInvented, "holds %+v", event)
		default:
			sent := slices.ContainsFunc(d.reports, func(r Report) bool { return r.matches(event) })
			d.require(sent, NotInvented, "holds %+v", event)
		}
	}
}

func (r Report) matches(e Event) bool {
	return e.Key == r.Key && (e.Status == r.Claim || e.Outcome == r.Claim)
}

func (d *dossier) checkStatus() {
	if !d.stored() {
		return
	}
	status, highest := d.trace.Proposal.Status, 0
	for _, fact := range d.trace.Facts {
		highest = max(highest, slices.Index(statusOrder, fact.Status))
	}
	d.require(status == statusOrder[highest], HighestFact, "reads %s, its facts say %s", status, statusOrder[highest])
	d.require(status != "proposed" && status != "failed", Delivered, "reads %s", status)
	if d.hostSent("accepted") && !d.hostSent("rejected") {
		d.require(status == "executed", NotStranded, "reads %s", status)
	}
}

func (d *dossier) checkFeed() {
	events := d.events()
	for _, event := range events {
		copies := count(d.feed, func(seen Event) bool { return seen == event })
		d.require(copies == 1, FeedComplete, "carried %+v %d times", event, copies)
	}
	for _, seen := range d.feed {
		d.require(slices.Contains(events, seen), FeedComplete, "carried %+v, which is not stored", seen)
	}
}

func (d *dossier) checkActions() {
	d.require(len(d.actions) <= 1, ActedOnce, "ran %d times", len(d.actions))
	var actedOn, spent []Permit
	for _, a := range d.actions {
		// The host has any rejection acknowledged before it tries to redeem.
		d.require(d.hostSent("accepted") && !d.hostSent("rejected"), Approved, "ran under permit %s", a.PermitID)
		actedOn = append(actedOn, Permit{ID: a.PermitID, State: "succeeded"})
	}
	for _, p := range d.trace.Permits {
		if p.State == "redeemed" || p.State == "succeeded" {
			spent = append(spent, p)
		}
	}
	d.require(slices.Equal(actedOn, spent), PermitsTrue, "the host acted on %v, Govern holds %v", actedOn, spent)
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
