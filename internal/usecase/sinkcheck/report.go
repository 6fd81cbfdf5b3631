package sinkcheck

// Name identifies a check. Programs that read a report rely on these.
type Name string

// The checks, in the order that they run.
const (
	TakesDelivery       Name = "takes_a_delivery"
	NamesRecord         Name = "returns_a_host_ref"
	RefusesMissingKey   Name = "refuses_a_missing_key"
	RefusesWrongKey     Name = "refuses_a_wrong_key"
	RefusesUnsigned     Name = "refuses_a_missing_signature"
	RefusesForged       Name = "refuses_a_wrong_signature"
	RefusesStale        Name = "refuses_an_old_signature"
	TakesTwoSignatures  Name = "takes_two_signatures"
	KeepsOneForRepeat   Name = "one_record_for_a_repeat"
	KeepsOneForRace     Name = "one_record_for_concurrent_repeats"
	KeepsProposalsApart Name = "keeps_proposals_apart"
	KeepsTenantsApart   Name = "keeps_tenants_apart"
	TakesUnknownFields  Name = "takes_unknown_fields"
	TakesCJK            Name = "takes_cjk_text"
	TakesLargeBody      Name = "takes_a_large_body"
	AnswersInTime       Name = "answers_in_time"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped" // it needs a signing secret, or a check that failed
)

// Result is one check's verdict. Its text may quote the sink, never the key.
type Result struct {
	Check   Name    `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"` // what happened
	Mend    string  `json:"mend,omitempty"`   // what to do about a failure
}

// Report holds a result for every check.
type Report struct {
	Results []Result `json:"results"`
}

// With returns the checks that ended in a verdict.
func (r Report) With(verdict Verdict) []Name {
	var names []Name
	for _, result := range r.Results {
		if result.Verdict == verdict {
			names = append(names, result.Check)
		}
	}
	return names
}
