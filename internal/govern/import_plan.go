package govern

import (
	"fmt"
	"slices"
	"strings"
)

// ImportOutcome says what an import does to its profile.
type ImportOutcome string

// The outcomes of an import.
const (
	ImportCreated   ImportOutcome = "created"
	ImportReplaced  ImportOutcome = "replaced"
	ImportUnchanged ImportOutcome = "unchanged"
)

// StoredProfile is what an import finds. Document is nil for a new profile.
type StoredProfile struct {
	HostRegistered bool // the host has a profile already, this one or another
	Document       []byte
	Bindings       []Binding
	Waiting        int64
}

// ImportPlan says what an import changes, and what the operator must agree to.
type ImportPlan struct {
	Host         string        `json:"host"`
	Profile      string        `json:"bot_profile_id"`
	Outcome      ImportOutcome `json:"outcome"`
	Changes      []string      `json:"changes"`
	Waiting      int64         `json:"waiting_deliveries"`
	NeedsHost    bool          `json:"needs_host"`
	NeedsOverlap bool          `json:"needs_overlap"`
	DryRun       bool          `json:"dry_run"`
}

// PlanImport compares a registration, whose bindings now have their credentials, with what is stored.
func PlanImport(before StoredProfile, r *Registration, bindings []Binding) ImportPlan {
	plan := ImportPlan{Host: r.Host, Profile: r.Profile, Outcome: ImportReplaced, Waiting: before.Waiting}
	note := func(format string, args ...any) { plan.Changes = append(plan.Changes, fmt.Sprintf(format, args...)) }
	if before.Document == nil {
		plan.Outcome = ImportCreated
		note("add the profile %s", r.Profile)
	}
	for _, b := range bindings {
		old := FindBinding(before.Bindings, b.Name)
		if old == nil {
			note("bind %s to %s", b.Name, DisplayURL(b.URL))
			continue
		}
		if old.URL != b.URL {
			note("move %s from %s to %s", b.Name, DisplayURL(old.URL), DisplayURL(b.URL))
		}
		if old.Version != b.Version {
			note("change the version of %s from %q to %q", b.Name, old.Version, b.Version)
		}
		if old.CredentialID != b.CredentialID {
			note("replace the key of %s", b.Name)
			plan.NeedsOverlap = plan.NeedsOverlap || b.Name == SinkBinding
		}
	}
	for _, old := range before.Bindings {
		if FindBinding(bindings, old.Name) == nil {
			note("remove %s", old.Name)
		}
	}
	// A file names its own host, so on its word alone it could take over another's traffic.
	plan.NeedsHost = before.HostRegistered && len(plan.Changes) > 0
	if before.Document != nil && !SameDocument(before.Document, r.Document) {
		note("replace the profile's data")
	}
	if len(plan.Changes) == 0 {
		plan.Outcome = ImportUnchanged
	}
	return plan
}

// CheckAgreed refuses a plan that needs more than the operator has agreed to.
func (p ImportPlan) CheckAgreed(host, overlap bool) error {
	var refusal *Error
	var needs []string
	if p.NeedsOverlap && !overlap {
		refusal = &Error{Code: CodeOverlapRequired, Field: "overlap"}
		needs = append(needs, "say how long the old key still authenticates callbacks with --overlap 24h, or 0 after a leak (over HTTP, ?overlap=)")
	}
	if p.NeedsHost && !host {
		refusal = &Error{Code: CodeConfirmationRequired, Field: "host"}
		needs = slices.Insert(needs, 0, fmt.Sprintf("agree with --host %s (over HTTP, ?host=)", p.Host))
	}
	if refusal == nil {
		return nil
	}
	refusal.Detail = fmt.Sprintf("this would change the existing host %s: %s. %d deliveries wait. To go ahead, %s",
		p.Host, strings.Join(p.Changes, "; "), p.Waiting, strings.Join(needs, ", and "))
	return refusal
}

// FindBinding returns the named binding, or nil.
func FindBinding(bindings []Binding, name string) *Binding {
	if i := slices.IndexFunc(bindings, func(b Binding) bool { return b.Name == name }); i >= 0 {
		return &bindings[i]
	}
	return nil
}

// DisplayURL returns a binding's URL without its query, where some hosts keep a token.
func DisplayURL(address string) string {
	if before, _, found := strings.Cut(address, "?"); found {
		return before + "?…"
	}
	return address
}
