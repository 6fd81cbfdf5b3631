package govern

import (
	"crypto/subtle"
	"slices"
	"time"

	"github.com/google/uuid"
)

// PermitState is where a permit stands. A proposal has at most one permit that
// is issued or redeemed.
type PermitState string

// The permit states.
const (
	PermitIssued    PermitState = "issued"
	PermitRedeemed  PermitState = "redeemed" // and awaits its outcome
	PermitSucceeded PermitState = "succeeded"
	PermitFailed    PermitState = "failed"
	PermitVoid      PermitState = "void" // never redeemed, and returned to its grant
)

// Permit allows one execution of one proposal.
type Permit struct {
	ID             uuid.UUID   `json:"id"`
	ProposalID     uuid.UUID   `json:"proposal_id"`
	GrantID        uuid.UUID   `json:"grant_id"`
	State          PermitState `json:"state"`
	CredentialHash []byte      `json:"-"`
	IssuedAt       time.Time   `json:"issued_at"`
	ExpiresAt      time.Time   `json:"expires_at"`
	RedeemedAt     time.Time   `json:"redeemed_at,omitzero"`
}

// IssuePermit draws a permit from the oldest grant that can give one, in place of any unredeemed permit.
func (r *Record) IssuePermit(credentialHash []byte, now time.Time) (Permit, error) {
	if err := r.checkExecutable(now); err != nil {
		return Permit{}, err
	}
	if outstanding := r.permitIn(PermitRedeemed); outstanding != nil {
		return Permit{}, Errorf(CodePermitOutstanding, "permit %s was redeemed and awaits its outcome; send its receipt first", outstanding.ID)
	}
	if len(r.Permits) >= MaxRepeats {
		return Permit{}, Errorf(CodeLimitReached, "the proposal has had %d permits; propose the action again", MaxRepeats)
	}
	replaced := r.IssuedPermit()
	grant, err := r.chooseGrant(replaced, now)
	if err != nil {
		return Permit{}, err
	}
	if replaced != nil {
		r.void(replaced)
	}
	grant.use(1)
	permit := &Permit{
		ID: NewID(), ProposalID: r.ID, GrantID: grant.ID, CredentialHash: credentialHash,
		IssuedAt: now, ExpiresAt: now.Add(PermitLifetime),
	}
	r.Permits = append(r.Permits, permit)
	r.move(permit, PermitIssued)
	r.settle(now)
	return *permit, nil
}

// Redeem spends a permit. It is never replayed: only the one caller that gets the permit back may act.
func (r *Record) Redeem(credentialHash []byte, now time.Time) (Permit, error) {
	permit, err := r.redeemable(credentialHash, now)
	if err != nil {
		return Permit{}, err
	}
	permit.RedeemedAt = now
	r.move(permit, PermitRedeemed)
	r.settle(now)
	return *permit, nil
}

// redeemable returns the permit that Redeem would spend, or why it would refuse.
func (r *Record) redeemable(credentialHash []byte, now time.Time) (*Permit, error) {
	permit := r.permit(func(p *Permit) bool { return subtle.ConstantTimeCompare(p.CredentialHash, credentialHash) == 1 })
	if permit == nil {
		return nil, NotFound("permit")
	}
	if !permit.RedeemedAt.IsZero() {
		return nil, Errorf(CodePermitSpent,
			"permit %s has been redeemed; if that reply was lost and nothing was done, send a failed receipt for it and ask again", permit.ID)
	}
	if err := r.checkExecutable(now); err != nil {
		return nil, err
	}
	if permit.State != PermitIssued {
		return nil, Errorf(CodePermitExpired, "permit %s lapsed, was replaced or was given up; ask for a new one", permit.ID)
	}
	if grant := r.grant(permit.GrantID); grant == nil || !grant.covers(&r.Header, now) {
		return nil, Errorf(CodeNoAuthority, "grant %s, which gave this permit, was revoked or has expired", permit.GrantID)
	}
	return permit, nil
}

// WaitsForGrant reports whether a change could need a grant that is Busy: that
// of the unredeemed permit or, if it seeks authority, any that covers the proposal.
func (r *Record) WaitsForGrant(seeking bool, now time.Time) bool {
	issued := r.IssuedPermit()
	return slices.ContainsFunc(r.Grants, func(g *Grant) bool {
		return g.Busy && (issued != nil && issued.GrantID == g.ID || seeking && g.covers(&r.Header, now))
	})
}

func (r *Record) checkExecutable(now time.Time) error {
	if r.Status != StatusAccepted {
		return Errorf(CodeNotAccepted, "the proposal is %s, not accepted", r.Status)
	}
	if !now.Before(r.ExpiresAt) {
		return Errorf(CodeProposalExpired, "the proposal is past its expires_at; propose the action again")
	}
	for _, kind := range r.OpenDiscrepancies {
		if !kind.Overdue() {
			return Errorf(CodeDiscrepancyOpen, "the proposal has an open %s; an admin must resolve it first", kind)
		}
	}
	return nil
}

func (r *Record) chooseGrant(replaced *Permit, now time.Time) (*Grant, error) {
	refusal := Errorf(CodeNoAuthority, "no live grant covers the kind %q for this profile and host tenant; an admin must create one", r.Kind)
	for _, grant := range r.Grants {
		if !grant.covers(&r.Header, now) {
			continue
		}
		if !grant.spent() || replaced != nil && replaced.GrantID == grant.ID {
			return grant, nil
		}
		refusal = Errorf(CodeNoAuthority, "grant %s has no permits left; an admin must create another", grant.ID)
	}
	return nil, refusal
}

// void ends an unredeemed permit, and returns it to its grant.
func (r *Record) void(permit *Permit) {
	if grant := r.grant(permit.GrantID); grant != nil {
		grant.use(-1)
	}
	r.move(permit, PermitVoid)
}

func (r *Record) move(permit *Permit, state PermitState) {
	permit.State = state
	r.Change.Permits = include(r.Change.Permits, permit)
}

// IssuedPermit returns the permit that waits to be redeemed, or nil.
func (r *Record) IssuedPermit() *Permit { return r.permitIn(PermitIssued) }

func (r *Record) permitIn(state PermitState) *Permit {
	return r.permit(func(p *Permit) bool { return p.State == state })
}

func (r *Record) permit(match func(*Permit) bool) *Permit {
	if i := slices.IndexFunc(r.Permits, match); i >= 0 {
		return r.Permits[i]
	}
	return nil
}

func (r *Record) grant(id uuid.UUID) *Grant {
	if i := slices.IndexFunc(r.Grants, func(g *Grant) bool { return g.ID == id }); i >= 0 {
		return r.Grants[i]
	}
	return nil
}
