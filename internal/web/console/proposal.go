package console

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/govern/timeline"
)

const (
	maxEntries = 120 // of a timeline; a longer one loses its middle
	maxClaims  = 20
)

type proposalPage struct {
	govern.Proposal
	Message *govern.Message

	Emptied        bool // by retention
	Title, Summary string
	Display        jsontext.Value // what it has besides Title and Summary
	Review         review
	Open           []*govern.Discrepancy
	Chain          *chain

	Timeline, TimelineEnd []timeline.Entry
	Skipped               int // between the two
	AttemptsOmitted       int // even from the trace

	CanRedeliver, CanWithdraw, CanReadHosts bool
}

// review is a review_payload, with its plain sentences taken out to be read as such.
type review struct {
	Claims []claim
	Rest   jsontext.Value
}

type claim struct{ Name, Text string }

// chain is how far the latest permit has come, from its grant to its receipt.
type chain struct {
	Grant   *govern.Grant
	Permit  *govern.Permit
	Receipt *govern.Event
}

func proposalPath(id uuid.UUID) string { return Path + "/proposals/" + id.String() }

func (v *visit) trace() (*govern.Trace, error) {
	id, err := govern.ParseID("proposal", v.r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return v.Proposals.Trace(v.ctx, v.key, id)
}

func showProposal(v *visit) error {
	trace, err := v.trace()
	if err != nil {
		return err
	}
	page := &proposalPage{Proposal: trace.Proposal, Timeline: timeline.Of(trace), AttemptsOmitted: trace.AttemptsOmitted}
	if err := page.readContent(); err != nil {
		return err
	}
	if page.Chain, err = v.chainOf(trace); err != nil {
		return err
	}
	if all := page.Timeline; len(all) > maxEntries {
		page.Timeline, page.TimelineEnd, page.Skipped = all[:maxEntries/2], all[len(all)-maxEntries/2:], len(all)-maxEntries
	}
	page.Open = slices.DeleteFunc(trace.Discrepancies, func(d *govern.Discrepancy) bool { return !d.Open() })

	// The rules themselves say what would work, tried on copies that are never stored.
	now := time.Now()
	page.CanRedeliver = v.may(govern.RepairProposals) && (&govern.Record{Proposal: trace.Proposal}).Redeliver(0, now) == nil
	page.CanReadHosts = v.may(govern.ReadHosts)
	page.CanWithdraw = v.may(govern.Withdraw) && page.Status.Undecided() && (&govern.Record{Proposal: trace.Proposal}).Withdraw(v.key, now) == nil
	return v.show("proposal", page.Title, page)
}

func (p *proposalPage) readContent() (err error) {
	if p.Message, err = p.Content.Message(); err != nil {
		return err
	}
	var display, evidence strictjson.Object
	if err := strictjson.Unmarshal(p.Message.Display, &display); err != nil {
		return err
	}
	if err := strictjson.Unmarshal(p.Message.ReviewPayload, &evidence); err != nil {
		return err
	}
	if p.Title = titleOf(display, p.Kind); display.Get("body").Kind() == jsontext.KindString {
		p.Summary, display = strictjson.Text(display.Get("body")), display.Without("body")
	}
	p.Emptied = display.Get("title") == nil // every proposal is created with one
	p.Display = display.Without("title").JSON()

	var rest strictjson.Object
	for _, member := range evidence {
		if member.Value.Kind() == jsontext.KindString && len(p.Review.Claims) < maxClaims {
			p.Review.Claims = append(p.Review.Claims, claim{member.Name, strictjson.Text(member.Value)})
		} else {
			rest = append(rest, member)
		}
	}
	p.Review.Rest = rest.JSON()
	return nil
}

// titleOf falls back on the kind, which is all that retention leaves.
func titleOf(display strictjson.Object, kind string) string {
	if title := display.Get("title"); strictjson.Present(title) {
		return strictjson.Clip(strictjson.Text(title), 200)
	}
	return kind
}

// chainOf returns nil for a proposal that neither needs a permit nor has had one.
func (v *visit) chainOf(trace *govern.Trace) (c *chain, err error) {
	if len(trace.Permits) == 0 {
		if trace.Proposal.PermitRequired {
			c = &chain{}
		}
		return c, nil
	}
	c = &chain{Permit: trace.Permits[len(trace.Permits)-1]}
	for _, receipt := range trace.Receipts {
		if receipt.PermitID != nil && *receipt.PermitID == c.Permit.ID {
			c.Receipt = &receipt
		}
	}
	if v.may(govern.ReadGrants) {
		c.Grant, err = v.Permits.Grant(v.ctx, v.key, c.Permit.GrantID)
	}
	return c, err
}

// downloadTrace gives all that the page may have shortened.
func downloadTrace(v *visit) error {
	trace, err := v.trace()
	if err != nil {
		return err
	}
	whole, err := trace.JSON(v.key.Role)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+trace.Proposal.ID.String()+`.json"`)
	v.write(whole)
	return nil
}
