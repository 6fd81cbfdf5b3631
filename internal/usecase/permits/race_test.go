package permits_test

import (
	"maps"
	"net/http"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
)

// race makes n requests at once, and counts their verdicts.
func race(n int, request func(i int) governtest.Response) map[string]int {
	var racers sync.WaitGroup
	start, replies := make(chan struct{}), make([]governtest.Response, n)
	for i := range replies {
		racers.Go(func() {
			<-start
			replies[i] = request(i)
		})
	}
	close(start)
	racers.Wait()
	verdicts := map[string]int{}
	for _, reply := range replies {
		verdicts[verdict(reply)]++
	}
	return verdicts
}

func wantVerdicts(t *testing.T, got, want map[string]int) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func twoAPIs(t *testing.T) (shop, [2]shop) {
	s := newShop(t)
	return s, [2]shop{s, s.via(s.StartAPI())}
}

func TestOneOfManyExecutorsRedeems(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	s.grant()
	for range 3 {
		credential := s.permit(s.accepted()).Credential
		got := race(64, func(i int) governtest.Response { return apis[i%2].redeem(credential) })
		wantVerdicts(t, got, map[string]int{"200": 1, "permit_spent": 63})
	}
}

func TestExecutorsWithPermitsOfTheirOwnActOnce(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	grantID, id := s.grant(), s.accepted()
	got := race(32, func(i int) governtest.Response {
		reply := apis[i%2].ask(id)
		if reply.Status != http.StatusCreated {
			return reply
		}
		return apis[i%2].redeem(governtest.Decode[issued](reply).Credential)
	})
	if got["200"] != 1 || got["permit_expired"]+got["permit_outstanding"] != 31 || s.used(grantID) != 1 {
		t.Errorf("got %v with %d permits used, want one redemption", got, s.used(grantID))
	}
}

func TestGrantIsNeverOverspent(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	var ids []string
	for range 40 {
		ids = append(ids, s.accepted())
	}
	for range 5 {
		grantID := s.grant(`"max_permits":5`)
		got := race(len(ids), func(i int) governtest.Response { return apis[i%2].ask(ids[i]) })
		wantVerdicts(t, got, map[string]int{"201": 5, "no_authority": 35})
		if used, stored := s.used(grantID), s.Count(`SELECT count(*) FROM permits WHERE grant_id = $1`, grantID); used != 5 || stored != 5 {
			t.Errorf("the grant counts %d permits, and %d are stored", used, stored)
		}
		s.revoke(grantID).Want(http.StatusOK)
	}
}

func TestNoRedemptionOvertakesARevocationUnderWay(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.grant()
	permit := s.permit(s.accepted())
	rollBack := s.Hold(`UPDATE grants SET revoked_at = now()`)
	s.redeem(permit.Credential).WantProblem(http.StatusServiceUnavailable, "unavailable")
	rollBack()
	s.redeem(permit.Credential).Want(http.StatusOK)
}

func TestNoRedemptionFollowsAnAcknowledgedEnd(t *testing.T) {
	t.Parallel()
	s, apis := twoAPIs(t)
	for name, end := range map[string]func(id, grantID string) governtest.Response{
		"revocation": func(_, grantID string) governtest.Response { return s.revoke(grantID) },
		"rejection":  func(id, _ string) governtest.Response { return s.host.Report(id, "rejected") },
		"expiry":     func(id, _ string) governtest.Response { return s.host.Report(id, "expired") },
	} {
		for range 6 {
			grantID, id := s.grant(), s.accepted()
			permit := s.permit(id)
			redeemed := func() int { return s.Count(`SELECT count(redeemed_at) FROM permits WHERE id = $1`, permit.ID) }

			racing := make(chan governtest.Response, 1)
			go func() { racing <- apis[1].redeem(permit.Credential) }()
			end(id, permit.GrantID).Want(http.StatusOK)
			before := redeemed()
			raced, later := <-racing, apis[1].redeem(permit.Credential)
			if redeemed() != before || (raced.Status == http.StatusOK) != (before == 1) || later.Status != http.StatusConflict {
				t.Errorf("with %d redeemed at the %s, a racing redemption got %s and a later one %s", before, name, verdict(raced), verdict(later))
			}
			s.revoke(grantID).Want(http.StatusOK)
		}
	}
}
