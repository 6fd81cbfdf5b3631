package registry_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestUnknownKeysShareQueriesAndStayOffTheHotPool(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	keys, general, hot := env.App.Registry, env.App.DB.Pgx, env.App.DB.Hot.Pgx
	const senders, each = 200, 20
	flood := func(meanwhile func()) {
		var running sync.WaitGroup
		for sender := range senders {
			running.Go(func() {
				for i := range each {
					if _, err := keys.Authenticate(t.Context(), fmt.Sprint("gov_agent_", sender, "_", i)); govern.CodeOf(err) != govern.CodeUnauthenticated {
						t.Errorf("an unknown key got %v", err)
						return
					}
				}
			})
		}
		meanwhile()
		running.Wait()
	}
	flood(func() {
		_, err := keys.Authenticate(t.Context(), env.Key(govern.KeyRequest{Role: govern.RoleAgent}))
		if err != nil {
			t.Errorf("a key that was made a moment ago got %v", err)
		}
	})

	onGeneral, onHot := general.Stat().AcquireCount(), hot.Stat().AcquireCount()
	flood(func() {})
	onGeneral, onHot = general.Stat().AcquireCount()-onGeneral, hot.Stat().AcquireCount()-onHot
	if onHot != 0 || onGeneral > senders*each/5 {
		t.Errorf("%d unknown keys took %d queries on the hot pool and %d on the general one", senders*each, onHot, onGeneral)
	}
}
