package httpapi_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/governtest"
)

func TestTraceOmitsLargeDetailPastItsLimit(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	host.Report(id, "accepted", `"evidence":"`+strings.Repeat("x", 100_000)+`"`).Want(http.StatusOK)
	host.Report(id, "accepted", `"reason":"stands in for many large facts"`).Want(http.StatusOK)
	host.Report(id, "executed", `"reason":"small"`).Want(http.StatusOK)
	env.Exec(`UPDATE events SET detail = convert_to('{"reason":"' || repeat('x', $1) || '"}', 'UTF8') WHERE sequence = 3`, govern.MaxTraceBytes)

	facts := env.Trace(id).Facts
	if facts[0].DetailOmitted || facts[1].DetailOmitted || len(facts[1].Evidence) != 100_002 {
		t.Error("a fact within the limit lost its detail")
	}
	if !facts[2].DetailOmitted || facts[2].Reason != "" || facts[2].Status != "accepted" {
		t.Errorf("the fact past the limit has %d bytes of reason, and omitted is %t", len(facts[2].Reason), facts[2].DetailOmitted)
	}
	if facts[3].DetailOmitted || facts[3].Reason != "small" {
		t.Error("a small fact past the limit lost its detail")
	}
}
