package delivery

import (
	"errors"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/queue"
)

func TestEarlyReadServesOnlyTheFirstRunOfItsOwnJob(t *testing.T) {
	t.Parallel()
	id, began, tomorrow := govern.NewID(), time.Now().Add(-time.Minute), time.Now().Add(24*time.Hour)
	own := queue.Job{ID: 7, ProposalID: id, First: true}
	for name, c := range map[string]struct {
		job   queue.Job
		state govern.DeliveryState
		err   error
		want  bool
	}{
		"its own job":          {own, govern.DeliveryPending, nil, true},
		"a later run":          {queue.Job{ID: 7, ProposalID: id}, govern.DeliveryPending, nil, false},
		"a newer job":          {queue.Job{ID: 8, ProposalID: id, First: true}, govern.DeliveryPending, nil, false},
		"another proposal":     {queue.Job{ID: 7, ProposalID: govern.NewID(), First: true}, govern.DeliveryPending, nil, false},
		"a withdrawn proposal": {own, govern.DeliveryStopped, nil, false},
		"a read that failed":   {own, govern.DeliveryPending, errors.New("no database"), false},
	} {
		p := new(govern.Proposal)
		p.ExpiresAt, p.Delivery = tomorrow, govern.Delivery{State: c.state, JobID: 7, GiveUpAt: tomorrow}
		w := new(Worker)
		w.expected.Store(&earlyRead{id, began, func() (*govern.Proposal, error) { return p, c.err }})
		if got := w.takeExpected(c.job, time.Now()); (got != nil) != c.want || got != nil && !got.readAt.Equal(began) {
			t.Errorf("%s: got %+v, want it used: %t, and as old as the read", name, got, c.want)
		}
		if w.takeExpected(c.job, time.Now()) != nil {
			t.Errorf("%s: it was used twice", name)
		}
	}
}
