package govern

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// DiscrepancyKind names something on record that a person should look at.
type DiscrepancyKind string

// Contradictions stay open until someone resolves them, and block permits meanwhile.
const (
	ConflictingDecisions     DiscrepancyKind = "conflicting_decisions"
	ExecutedDespiteRejection DiscrepancyKind = "executed_despite_rejection"
	ExecutedDespiteExpiry    DiscrepancyKind = "executed_despite_expiry"
	AcceptedDespiteExpiry    DiscrepancyKind = "accepted_despite_expiry"
	HostRefMismatch          DiscrepancyKind = "host_ref_mismatch"
	ExecutedWithoutPermit    DiscrepancyKind = "executed_without_permit"
)

// An overdue discrepancy closes itself when what it waits for comes.
const (
	AcceptanceOverdue DiscrepancyKind = "acceptance_overdue"
	ExecutionOverdue  DiscrepancyKind = "execution_overdue"
	ReceiptOverdue    DiscrepancyKind = "receipt_overdue"
)

// Overdue reports whether the kind waits for something, rather than contradicts.
func (k DiscrepancyKind) Overdue() bool {
	return k == AcceptanceOverdue || k == ExecutionOverdue || k == ReceiptOverdue
}

// Discrepancy is one kind on one proposal, or for ReceiptOverdue on one permit.
type Discrepancy struct {
	ID         uuid.UUID       `json:"id"`
	ProposalID uuid.UUID       `json:"proposal_id"`
	Kind       DiscrepancyKind `json:"kind"`
	PermitID   uuid.UUID       `json:"permit_id,omitzero"`
	OpenedAt   time.Time       `json:"opened_at"`
	ClosedAt   time.Time       `json:"closed_at,omitzero"`
	ResolvedBy string          `json:"resolved_by,omitempty"` // empty if it closed itself
	Note       string          `json:"note,omitempty"`
}

// Open reports whether the discrepancy still needs attention.
func (d *Discrepancy) Open() bool { return d.ClosedAt.IsZero() }

// Resolve closes a discrepancy with a note, and changes no fact. One that is
// closed already keeps its first note.
func (r *Record) Resolve(id uuid.UUID, by Key, note string, now time.Time) (Discrepancy, error) {
	if strings.TrimSpace(note) == "" || utf8.RuneCountInString(note) > MaxSummaryLength || strings.ContainsRune(note, 0) || !utf8.ValidString(note) {
		return Discrepancy{}, Invalid("note", "is required: say what was found, in at most %d characters of text", MaxSummaryLength)
	}
	i := slices.IndexFunc(r.Discrepancies, func(d *Discrepancy) bool { return d.ID == id })
	if i < 0 {
		return Discrepancy{}, NotFound("discrepancy")
	}
	d := r.Discrepancies[i]
	if d.Open() {
		d.ResolvedBy, d.Note = by.Who(), note
		r.close(d, now)
		r.settle(now)
	}
	return *d, nil
}

// expectation is something that should come by a certain time.
type expectation struct {
	kind     DiscrepancyKind
	permitID uuid.UUID
	by       time.Time
}

// reconcile opens and closes discrepancies, and returns when others may fall due.
func (r *Record) reconcile(now time.Time) (deadlines []time.Time) {
	for _, kind := range r.contradictions() {
		r.open(kind, uuid.Nil, now)
	}
	expected := r.expectations()
	for _, e := range expected {
		if now.Before(e.by) {
			deadlines = append(deadlines, e.by)
		} else {
			r.open(e.kind, e.permitID, now)
		}
	}
	r.OpenDiscrepancies = nil
	for _, d := range r.Discrepancies {
		awaited := slices.ContainsFunc(expected, func(e expectation) bool { return e.kind == d.Kind && e.permitID == d.PermitID })
		if d.Open() && d.Kind.Overdue() && !awaited {
			r.close(d, now)
		}
		if d.Open() {
			r.OpenDiscrepancies = include(r.OpenDiscrepancies, d.Kind)
		}
	}
	slices.Sort(r.OpenDiscrepancies)
	return deadlines
}

func (r *Record) contradictions() (kinds []DiscrepancyKind) {
	accepted, rejected, executed := r.has(StatusAccepted), r.has(StatusRejected), r.has(StatusExecuted)
	_, expiredByGovern := r.find(func(e Event) bool { return e.Status == StatusExpired && e.Writer == WriterTonetify })
	permitted := r.permitIn(PermitRedeemed) != nil || r.permitIn(PermitSucceeded) != nil
	for _, rule := range []struct {
		kind  DiscrepancyKind
		holds bool
	}{
		{ConflictingDecisions, accepted && rejected},
		{ExecutedDespiteRejection, executed && rejected},
		{ExecutedDespiteExpiry, executed && r.has(StatusExpired)},
		{AcceptedDespiteExpiry, accepted && expiredByGovern},
		{ExecutedWithoutPermit, executed && r.PermitRequired && !permitted},
	} {
		if rule.holds {
			kinds = append(kinds, rule.kind)
		}
	}
	return kinds
}

func (r *Record) expectations() (expected []expectation) {
	acceptance, accepted := r.first(StatusAccepted)
	execution, executed := r.first(StatusExecuted)
	if executed && !accepted {
		expected = append(expected, expectation{kind: AcceptanceOverdue, by: execution.RecordedAt.Add(AcceptanceGrace)})
	}
	if r.Status == StatusAccepted {
		expected = append(expected, expectation{kind: ExecutionOverdue, by: acceptance.RecordedAt.Add(ExecutionGrace)})
	}
	if permit := r.permitIn(PermitRedeemed); permit != nil && !executed {
		expected = append(expected, expectation{ReceiptOverdue, permit.ID, permit.RedeemedAt.Add(ReceiptGrace)})
	}
	return expected
}

// noteHostRef keeps the first reference. A second means that the host may have made two records.
func (r *Record) noteHostRef(hostRef string, now time.Time) {
	if r.HostRef == "" {
		r.HostRef = hostRef
	} else if hostRef != "" && hostRef != r.HostRef {
		r.open(HostRefMismatch, uuid.Nil, now)
	}
}

// open opens a discrepancy unless it has been opened before.
func (r *Record) open(kind DiscrepancyKind, permitID uuid.UUID, now time.Time) {
	if slices.ContainsFunc(r.Discrepancies, func(d *Discrepancy) bool { return d.Kind == kind && d.PermitID == permitID }) {
		return
	}
	d := &Discrepancy{ID: NewID(), ProposalID: r.ID, Kind: kind, PermitID: permitID, OpenedAt: now}
	r.Discrepancies = append(r.Discrepancies, d)
	r.Change.Discrepancies = append(r.Change.Discrepancies, d)
}

func (r *Record) close(d *Discrepancy, now time.Time) {
	d.ClosedAt = now
	r.Change.Discrepancies = include(r.Change.Discrepancies, d)
}
