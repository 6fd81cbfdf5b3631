package permits_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/ledger"

	"github.com/google/uuid"
)

func TestLockedGrantDelaysOnlyItsOwnLapse(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	grant := s.grant()
	lapsing, expiring := s.accepted(), s.host.Propose()
	s.permit(lapsing)
	s.lapse(lapsing)
	s.expire(expiring)

	release := s.Hold(`SELECT FROM grants WHERE id = $1 FOR UPDATE`, grant)
	s.StartWorker()
	s.WaitForStatus(expiring, client.StatusExpired)
	if used := s.used(grant); used != 1 {
		t.Fatalf("the locked grant has %d permits in use, want 1", used)
	}
	release()
	governtest.Eventually(t, "the permit to go back to its grant", func() bool { return s.used(grant) == 0 })
}

func TestLockedGrantDelaysOnlyThoseWhoNeedIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	locked := s.grant(`"host_tenant":"north"`)
	s.grant(`"host_tenant":"south"`)
	tenant := func(name string) string {
		return `"runtime_context":{"host_context":{"organization_slug":"` + name + `"}}`
	}
	holder, seeker := s.accepted(tenant("north")), s.accepted(tenant("north"))
	s.permit(holder)
	release := s.Hold(`SELECT FROM grants WHERE id = $1 FOR UPDATE`, locked)

	// One transaction takes them all. If it waited for the lock, it would fail as a whole.
	updates := []ledger.Update{
		{ID: uuid.MustParse(holder)},
		{ID: uuid.MustParse(seeker), WithGrants: true},
		{ID: uuid.MustParse(s.accepted(tenant("north")))},
		{ID: uuid.MustParse(s.accepted(tenant("south"))), WithGrants: true},
	}
	for i := range updates {
		updates[i].Reach, updates[i].Decide = govern.Everywhere, func(*govern.Record, time.Time) error { return nil }
	}
	outcomes, err := s.App.Ledger.ApplyAll(t.Context(), updates)
	s.Must(err)
	for i, waits := range []bool{true, true, false, false} {
		if errors.Is(outcomes[i].Err, ledger.ErrSkipped) != waits {
			t.Errorf("update %d ended with %v; want it to wait: %t", i, outcomes[i].Err, waits)
		}
	}

	rejected := make(chan governtest.Response)
	go func() { rejected <- s.host.Report(holder, "rejected") }()
	s.permit(s.accepted(tenant("south")))
	release()
	(<-rejected).Want(http.StatusOK)
	s.permit(seeker)
}
