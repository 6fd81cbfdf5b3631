package govern_test

import (
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

// redeliver gives the delivery the next job, as the queue would.
func (s *story) redeliver(t *testing.T) {
	t.Helper()
	next := s.Delivery.JobID + 1
	if err := s.Redeliver(storyWindow, s.now); err != nil || !s.Change.Requeue {
		t.Fatalf("redeliver: %v", err)
	}
	s.Delivery.JobID = next
}

func TestAttemptsAreCountedOnce(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	failed := s.attempt(1, "refused", "")
	s.RecordAttempt(failed, s.now)
	if d := s.Delivery; d.State != govern.DeliveryRetrying || d.Attempts != 1 || d.Failures != 1 || d.LastError != "refused" || !d.NextAttemptAt.Equal(failed.RetryAt) {
		t.Errorf("after a failure that was recorded twice: %+v", d)
	}
	s.attempt(1, "", "one")
	s.want(t, "delivered delivered [delivered] []")
	if d := s.Delivery; d.LastError != "" || !d.NextAttemptAt.IsZero() || s.HostRef != "one" || s.Change.Attempts[1].Number != 2 {
		t.Errorf("after a success: %+v with the host_ref %q", d, s.HostRef)
	}
}

func TestLateAttemptUndoesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		before        []any
		jobID         int64
		failure, want string
	}{
		{[]any{"accepted"}, 1, "refused", "accepted stopped [accepted] []"},
		{[]any{"withdrawn"}, 1, "", "expired delivered [expired delivered] []"},
		{[]any{storyWindow}, 1, "refused", "failed failed [failed] []"},
		{[]any{"delivered"}, 1, "refused", "delivered delivered [delivered] []"},
		{[]any{"delivered"}, 7, "", "delivered delivered [delivered] []"},
		{nil, 7, "refused", "proposed pending [] []"},
		{nil, 7, "", "delivered delivered [delivered] []"},
	} {
		s := newStory(govern.ExpiryByEither)
		s.play(c.before...)
		before := s.Delivery.Attempts
		if s.attempt(c.jobID, c.failure, ""); s.String() != c.want || s.Delivery.Attempts != before+1 {
			t.Errorf("%+v: got %q after %d attempts", c, s, s.Delivery.Attempts)
		}
	}
}

func TestRedeliveryReplacesHostRefOnce(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	s.attempt(1, "", "one")
	s.redeliver(t)
	s.attempt(1, "", "one")
	s.want(t, "delivered pending [delivered] []") // the old job's attempt is not the one that was asked for

	s.attempt(2, "refused", "")
	s.attempt(2, "", "two")
	s.want(t, "delivered delivered [delivered] []")
	s.attempt(2, "", "three")
	if s.want(t, "delivered delivered [delivered] [host_ref_mismatch]"); s.HostRef != "two" {
		t.Errorf("the host_ref is %q, want the redelivery's", s.HostRef)
	}
}

func TestRedeliveryHasANewWindow(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	s.attempt(1, "refused", "")
	s.wait(storyWindow)
	s.redeliver(t)
	if s.wait(storyWindow - 1); !s.MayAttempt(s.now) || s.Delivery.Failures != 0 {
		t.Errorf("the delivery is %+v, want it active with its backoff reset", s.Delivery)
	}
	s.wait(time.Second)
	s.want(t, "failed failed [failed] []")
}

func TestWhatCannotBeRedelivered(t *testing.T) {
	t.Parallel()
	for _, step := range []any{"accepted", "rejected", "expired", "executed", storyLifetime} {
		s := newStory(govern.ExpiryByHost)
		s.play("delivered", step)
		if err := s.Redeliver(storyWindow, s.now); govern.CodeOf(err) != govern.CodeNotDeliverable || s.Delivery.Active() {
			t.Errorf("after %v: %v", step, err)
		}
	}
}

func TestJobIsReplacedOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newStory(govern.ExpiryByEither)
	s.attempt(1, "refused", "")
	if s.ReplaceJob(7, s.now) || !s.ReplaceJob(1, s.now) || s.ReplaceJob(1, s.now) {
		t.Error("want only the current job replaced, and once")
	}
	if d := s.Delivery; !d.NextAttemptAt.Equal(s.now) || d.Failures != 1 {
		t.Errorf("the delivery is %+v, want it due now with its backoff kept", d)
	}
	if s.play("rejected"); s.ReplaceJob(s.Delivery.JobID, s.now) {
		t.Error("a delivery that has stopped got a new job")
	}
}
