package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestTraceKeepsTheFirstAndNewestAttempts(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	for made, omitted := range map[int]int{150: 0, 1000: 0, 1001: 1, 30_000: 29_000} {
		id := host.Propose()
		env.Exec(`INSERT INTO attempts (proposal_id, started_at, number, duration_ms, status_code, error, reply)
			SELECT $1, now(), n, 1, 503, 'the host answered 503', '' FROM generate_series(1, $2) n`, id, made)
		trace := env.Trace(id)
		equal(t, "shown and omitted", []int{len(trace.Attempts), trace.AttemptsOmitted}, []int{made - omitted, omitted})
		for i, attempt := range trace.Attempts {
			want := i + 1
			if i >= govern.FirstTracedAttempts {
				want += omitted
			}
			if attempt.Number != want {
				t.Fatalf("of %d attempts, number %d stands where %d should", made, attempt.Number, want)
			}
		}
		if shown := env.CLI("proposals", "show", id).Stdout; omitted > 0 {
			_, after, _ := strings.Cut(shown, "Attempt 100:")
			between, _, _ := strings.Cut(after, fmt.Sprintf("Attempt %d:", 101+omitted))
			contains(t, between, fmt.Sprintln("Attempts left out here:", omitted))
		} else {
			lacks(t, shown, "left out")
		}
	}
}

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
