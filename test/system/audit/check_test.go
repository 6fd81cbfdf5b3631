package audit_test

import (
	"go/build"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/test/system/audit"
)

// soundRun is one proposal that arrived twice and was executed under its second permit.
func soundRun() audit.Evidence {
	const id, payload = "p", `{"amount":1.10}`
	trace := audit.Trace{
		Facts: []audit.Event{
			{ProposalID: id, Sequence: 1, Status: "proposed"},
			{ProposalID: id, Sequence: 2, Status: "delivered"},
			{ProposalID: id, Sequence: 3, Status: "accepted", Key: "a"},
			{ProposalID: id, Sequence: 6, Status: "executed"},
		},
		Receipts: []audit.Event{
			{ProposalID: id, Sequence: 4, Outcome: "failed", Key: "r1"},
			{ProposalID: id, Sequence: 5, Outcome: "succeeded", Key: "r2"},
		},
		Permits: []audit.Permit{{ID: "first", State: "failed"}, {ID: "second", State: "succeeded"}},
	}
	trace.Proposal.ID, trace.Proposal.Key, trace.Proposal.Status, trace.Proposal.Payload = id, "k", "executed", []byte(payload)
	return audit.Evidence{
		Acknowledged: []audit.Acknowledgement{{ProposalID: id, Payload: payload}},
		Host: audit.HostLog{
			Arrivals: []audit.Arrival{
				{ProposalID: id, Payload: payload, Digest: "d"},
				{ProposalID: id, Payload: payload, Digest: "d", Kept: true},
			},
			Reports: []audit.Report{
				{ProposalID: id, Key: "a", Claim: "accepted", Acknowledged: true},
				{ProposalID: id, Key: "r1", Claim: "failed", Acknowledged: true},
				{ProposalID: id, Key: "r2", Claim: "succeeded", Acknowledged: true},
			},
			Actions: []audit.Action{{ProposalID: id, PermitID: "second", Payload: payload}},
		},
		Traces: []audit.Trace{trace},
		Feed:   slices.Concat(trace.Facts, trace.Receipts),
		Neighbour: &audit.NeighbourLog{
			Queued: []int64{1},
			Worked: []int64{1, 1},
			Jobs: []audit.Job{
				{ID: 1, Kind: "invoice", State: "completed", AttemptedBy: []string{audit.NeighbourID, audit.NeighbourID}},
				{ID: 2, Kind: "report", State: "available"},
			},
			PeriodicRuns:  1,
			SchemaAtStart: []string{"index", "table"},
			Schema:        []string{"index", "table"},
		},
	}
}

func TestSoundRunPasses(t *testing.T) {
	t.Parallel()
	if found := audit.Check(soundRun()); len(found) > 0 {
		t.Fatal(found)
	}
}

func TestEachPlantedFaultIsCaught(t *testing.T) {
	t.Parallel()
	type run = audit.Evidence
	for name, c := range map[string]struct {
		want  audit.Rule
		plant func(*run)
	}{
		"proposal lost":       {audit.Stored, func(e *run) { e.Traces = nil }},
		"proposal doubled":    {audit.StoredOnce, func(e *run) { e.Traces = append(e.Traces, e.Traces[0]); e.Traces[1].Proposal.ID = "q" }},
		"never kept":          {audit.Arrived, func(e *run) { e.Host.Arrivals[1].Kept = false }},
		"given up":            {audit.Delivered, func(e *run) { e.Traces[0].Proposal.Status = "failed" }},
		"stranger":            {audit.NoStrangers, func(e *run) { e.Host.Arrivals[0].ProposalID = "q" }},
		"attempts differ":     {audit.Unchanged, func(e *run) { e.Host.Arrivals[1].Digest = "e" }},
		"rounded on the way":  {audit.Unchanged, func(e *run) { e.Host.Arrivals[0].Payload = `{"amount":1.1}` }},
		"rounded in store":    {audit.Unchanged, func(e *run) { e.Traces[0].Proposal.Payload = []byte(`{"amount":1.1}`) }},
		"rounded in a permit": {audit.Unchanged, func(e *run) { e.Host.Actions[0].Payload = `{"amount":1.1}` }},
		"fact lost":           {audit.ReportedOnce, func(e *run) { e.Traces[0].Facts = slices.Delete(e.Traces[0].Facts, 2, 3) }},
		"fact doubled":        {audit.ReportedOnce, func(e *run) { e.Traces[0].Facts = append(e.Traces[0].Facts, e.Traces[0].Facts[2]) }},
		"receipt lost":        {audit.ReportedOnce, func(e *run) { e.Traces[0].Receipts = e.Traces[0].Receipts[1:] }},
		"execution invented":  {audit.NotInvented, func(e *run) { e.Host.Reports, e.Traces[0].Receipts = e.Host.Reports[:1], nil }},
		"acceptance invented": {audit.NotInvented, func(e *run) { e.Host.Reports = e.Host.Reports[1:] }},
		"status without fact": {audit.HighestFact, func(e *run) { e.Traces[0].Facts = e.Traces[0].Facts[:3] }},
		"feed skips":          {audit.FeedComplete, func(e *run) { e.Feed = e.Feed[1:] }},
		"feed repeats":        {audit.FeedComplete, func(e *run) { e.Feed = append(e.Feed, e.Feed[0]) }},
		"feed invents":        {audit.FeedComplete, func(e *run) { e.Feed = append(e.Feed, audit.Event{ProposalID: "p", Sequence: 7}) }},
		"paid twice":          {audit.ActedOnce, func(e *run) { e.Host.Actions = append(e.Host.Actions, e.Host.Actions[0]) }},
		"paid unreviewed":     {audit.Approved, func(e *run) { e.Host.Reports = e.Host.Reports[1:] }},
		"paid once rejected":  {audit.Approved, func(e *run) { e.Host.Reports[1].Claim = "rejected" }},
		"redemption lost":     {audit.PermitsTrue, func(e *run) { e.Traces[0].Permits[1].State = "issued" }},
		"two permits spent":   {audit.PermitsTrue, func(e *run) { e.Traces[0].Permits[0].State = "redeemed" }},
		"never executed":      {audit.NotStranded, func(e *run) { e.Traces[0].Proposal.Status = "accepted" }},
		"a 500":               {audit.NoSurprises, func(e *run) { e.Host.Surprises = []string{"500"} }},

		"its job never run":     {audit.NeighbourWorks, func(e *run) { e.Neighbour.Worked = nil }},
		"its job discarded":     {audit.NeighbourWorks, func(e *run) { e.Neighbour.Jobs[0].State = "discarded" }},
		"its job deleted":       {audit.NeighbourWorks, func(e *run) { e.Neighbour.Jobs = e.Neighbour.Jobs[1:] }},
		"its job taken":         {audit.NeighbourAlone, func(e *run) { e.Neighbour.Jobs[0].AttemptedBy[0] = "w1" }},
		"a job among its own":   {audit.NeighbourAlone, func(e *run) { e.Neighbour.Jobs[1].Kind = "deliver" }},
		"its schedule stopped":  {audit.NeighbourOnTime, func(e *run) { e.Neighbour.SincePeriodic = time.Minute }},
		"its index dropped":     {audit.NeighbourIntact, func(e *run) { e.Neighbour.Schema = []string{"table"} }},
		"a table among its own": {audit.NeighbourIntact, func(e *run) { e.Neighbour.Schema = append(e.Neighbour.Schema, "events") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := soundRun()
			c.plant(&e)
			found := audit.Check(e)
			if !slices.ContainsFunc(found, func(v audit.Violation) bool { return v.Rule == c.want }) {
				t.Errorf("want a violation of %q, got %v", c.want, found)
			}
		})
	}
}

func TestTheSuiteSharesNoCodeWithGovern(t *testing.T) {
	t.Parallel()
	const module = "github.com/tonetify/govern/"
	suite := build.Default
	suite.BuildTags = []string{"system"}
	for _, dir := range []string{".", "../caller", "../host", "../neighbour", "../neighbour/serve", "../script", ".."} {
		pkg, err := suite.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports) {
			if strings.HasPrefix(path, module) && !strings.HasPrefix(path, module+"test/system/") {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}
