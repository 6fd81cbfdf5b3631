package permits_test

import (
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/governtest"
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
