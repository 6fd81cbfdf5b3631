package govern

import (
	"time"

	"github.com/google/uuid"
)

// DeliveryState says whether Govern is still trying to reach the host.
type DeliveryState string

// The delivery states.
const (
	DeliveryPending   DeliveryState = "pending"
	DeliveryRetrying  DeliveryState = "retrying"
	DeliveryDelivered DeliveryState = "delivered"
	DeliveryFailed    DeliveryState = "failed"  // the retry window ended
	DeliveryStopped   DeliveryState = "stopped" // the proposal was decided, or its time ran out
)

// Delivery is the progress of a proposal toward its host.
type Delivery struct {
	State         DeliveryState
	Attempts      int
	Failures      int   // since it last started; sets the backoff
	JobID         int64 // the one job that may attempt it; any other does nothing
	Redelivered   bool  // the next successful reply may replace host_ref
	LastError     string
	LastAttemptAt time.Time
	NextAttemptAt time.Time // zero unless Active
	GiveUpAt      time.Time
}

// Active reports whether more attempts are to come.
func (d *Delivery) Active() bool { return d.State == DeliveryPending || d.State == DeliveryRetrying }

func (d *Delivery) end(state DeliveryState) { d.State, d.NextAttemptAt = state, time.Time{} }

// MayAttempt reports whether an attempt may start now.
func (p *Proposal) MayAttempt(now time.Time) bool {
	return p.Delivery.Active() && now.Before(p.ExpiresAt) && now.Before(p.Delivery.GiveUpAt)
}

// Attempt is one POST to a sink.
type Attempt struct {
	ProposalID uuid.UUID `json:"-"`
	Number     int       `json:"number"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS int       `json:"duration_ms"`
	StatusCode int       `json:"status_code,omitzero"`
	Error      string    `json:"error,omitempty"` // in Govern's own words; empty for a delivery
	Reply      string    `json:"reply,omitempty"`
}

// AttemptResult is an attempt and what follows from it.
type AttemptResult struct {
	Attempt
	JobID   int64
	HostRef string
	RetryAt time.Time // if it failed
}

// RecordAttempt adds an attempt that was made, whatever has happened since it
// started. Recording the same one twice in a row is safe.
func (r *Record) RecordAttempt(result AttemptResult, now time.Time) {
	d := &r.Delivery
	if d.LastAttemptAt.Equal(result.StartedAt) {
		return
	}
	d.Attempts++
	d.LastAttemptAt = result.StartedAt
	result.ProposalID, result.Number = r.ID, d.Attempts
	r.Change.Attempts = append(r.Change.Attempts, result.Attempt)

	// An attempt by a replaced job is recorded, but must not overwrite the state of the job that replaced it.
	current := result.JobID == d.JobID
	switch {
	case result.Error == "":
		r.recordDelivery(result.HostRef, current, now)
	case current && d.Active():
		d.State, d.LastError, d.NextAttemptAt = DeliveryRetrying, result.Error, result.RetryAt
		d.Failures++
	}
	r.settle(now)
}

func (r *Record) recordDelivery(hostRef string, current bool, now time.Time) {
	d := &r.Delivery
	if !r.has(StatusDelivered) {
		r.addFact(Event{Status: StatusDelivered, Writer: WriterTonetify, Detail: Detail{HostRef: hostRef}}, now)
	}
	if d.Redelivered && current && hostRef != "" {
		r.HostRef = hostRef
	}
	r.noteHostRef(hostRef, now)
	// After an operator's redelivery, only an attempt that started after it ends the delivery.
	if current || !d.Redelivered {
		d.end(DeliveryDelivered)
		d.LastError, d.Redelivered = "", false
	}
}

// Redeliver sends the same delivery again now, with a new retry window.
func (r *Record) Redeliver(retryWindow time.Duration, now time.Time) error {
	if !r.Status.Undecided() {
		return Errorf(CodeNotDeliverable, "the proposal is already %s", r.Status)
	}
	if !now.Before(r.ExpiresAt) {
		return Errorf(CodeNotDeliverable, "the proposal is past its expires_at")
	}
	r.startDelivery(retryWindow, now)
	r.Delivery.Redelivered = true
	r.settle(now)
	return nil
}

// ReplaceJob makes the delivery due now under a new job, unless the given job has been replaced already.
func (r *Record) ReplaceJob(jobID int64, now time.Time) (replaced bool) {
	if !r.Delivery.Active() || r.Delivery.JobID != jobID {
		return false
	}
	r.Delivery.NextAttemptAt = now
	r.requeue()
	r.settle(now)
	return true
}

// Hasten cuts a retry delay short. It leaves alone a delivery that is due already, whose attempt may be in flight.
func (r *Record) Hasten(jobID int64, now time.Time) (hastened bool) {
	return r.Delivery.NextAttemptAt.After(now) && r.ReplaceJob(jobID, now)
}

// requeue asks for a new job. It clears JobID now, so that later updates in the
// same transaction see the old job as replaced.
func (r *Record) requeue() { r.Delivery.JobID, r.Change.Requeue = 0, true }

func (r *Record) startDelivery(retryWindow time.Duration, now time.Time) {
	d := &r.Delivery
	d.State, d.Failures, d.NextAttemptAt, d.GiveUpAt = DeliveryPending, 0, now, now.Add(retryWindow)
	r.requeue()
}

func (r *Record) giveUp(state DeliveryState, reason string, now time.Time) {
	r.Delivery.end(state)
	if r.Status == StatusProposed {
		r.addFact(Event{Status: StatusFailed, Writer: WriterTonetify, Detail: Detail{Reason: reason}}, now)
	}
}
