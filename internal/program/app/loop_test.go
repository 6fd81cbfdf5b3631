package app_test

import (
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestGoldenLoop(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", governtest.Answering(http.StatusNotFound, http.StatusNoContent))

	id := host.Propose(`"payload":{"amount":1280.00}`)
	env.WaitForStatus(id, client.StatusDelivered)
	host.Report(id, "accepted", `"actor":"mei"`).Want(http.StatusOK)
	host.Report(id, "executed").Want(http.StatusOK)

	trace := env.Trace(id)
	var statuses []client.Status
	for _, fact := range trace.Facts {
		statuses = append(statuses, fact.Status)
	}
	if want := []client.Status{"proposed", "delivered", "accepted", "executed"}; !slices.Equal(statuses, want) {
		t.Errorf("facts are %v, want %v", statuses, want)
	}
	if trace.Proposal.Status != client.StatusExecuted || len(trace.Attempts) != 2 {
		t.Errorf("status %s after %d attempts, want executed after 2", trace.Proposal.Status, len(trace.Attempts))
	}
	if sent := host.Requests(); len(sent) != 2 || !bytes.Equal(sent[0].Body, sent[1].Body) {
		t.Errorf("the sink got %d requests, want the same bytes twice", len(sent))
	}
}
