//go:build system

package system_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/tonetify/govern/test/system/caller"
	"github.com/tonetify/govern/test/system/script"
)

func TestRollingRestartRepeatsNoDelivery(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startCluster(t)
	must(t, c.setSink(ctx, script.Sink{Mode: script.Slow}))
	c.underLoad(t, 15, c.ignoredDraft, func() {
		for _, api := range c.apis {
			c.stopInMidRequest(t, api)
			must(t, api.start(ctx))
		}
		for _, worker := range c.workers {
			c.awaitAttemptsFrom(t, worker, time.Now())
			must(t, worker.stop(ctx))
			must(t, worker.start(ctx))
		}
	})
	must(t, c.setSink(ctx, script.Sink{Mode: script.Healthy}))

	evidence := c.requirePromisesKept(t)
	if attempts, proposals := len(evidence.Host.Arrivals), len(evidence.Traces); attempts != proposals {
		t.Errorf("%d proposals took %d attempts", proposals, attempts)
	}
}

// stopInMidRequest sends SIGTERM to an API that is waiting for a create's body, and sends
// the body only once the API has stopped listening. The create must succeed.
func (c *cluster) stopInMidRequest(t *testing.T, api *node) {
	t.Helper()
	ctx := t.Context()
	body, err := json.Marshal(c.ignoredDraft())
	must(t, err)
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addresses(httpPort, api)[0])
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	replies := bufio.NewReader(conn)
	exchange := func(text string, want int) {
		_, err := fmt.Fprint(conn, text)
		must(t, err)
		reply, err := http.ReadResponse(replies, nil)
		must(t, err)
		defer reply.Body.Close()
		if reply.StatusCode != want {
			t.Fatalf("%s answered %s, want %d", api.name, reply.Status, want)
		}
	}

	exchange(fmt.Sprintf("POST /api/action-proposals HTTP/1.1\r\nHost: govern\r\nAuthorization: Bearer %s\r\n"+
		"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", c.agentKey, len(body)), http.StatusContinue)
	must(t, api.signal(ctx, "SIGTERM"))
	must(t, await(ctx, func(ctx context.Context) error {
		if _, err := api.send(ctx, httpPort, caller.Request{Method: http.MethodGet, Path: "/healthz"}); err == nil {
			return errors.New("the API still takes new requests")
		}
		return nil
	}))
	exchange(string(body), http.StatusCreated)
	must(t, api.awaitCleanExit(ctx))
}
