package queue_test

import (
	"slices"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// After as many cuts as these, River's own listener would stay away for minutes.
func TestWorkerListensAgainHoweverOftenItIsCutOff(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	proxy := env.DatabaseProxy()
	env.StartWorker(proxy.Setting)
	for range 9 {
		governtest.Eventually(t, "the worker to listen", func() bool { return len(proxy.Listeners()) > 0 })
		for _, link := range proxy.Listeners() {
			link.Cut()
		}
	}
	governtest.Eventually(t, "a wake to reach the worker", func() bool {
		env.WaitForStatus(host.Propose(), client.StatusDelivered)
		return slices.ContainsFunc(proxy.Listeners(), (*governtest.Link).Notified)
	})
}
