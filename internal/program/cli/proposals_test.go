package cli_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestListFilters(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop, cafe := env.Host("shop", nil), env.Host("cafe", nil)
	large := shop.Propose(`"payload":{"text":"` + strings.Repeat("x", 20<<10) + `"}`)
	note := cafe.Propose(`"kind":"note","idempotency_key":"k1","runtime_context":{"host_organization_slug":"acme"}`)
	cafe.Report(note, "rejected", `"host_ref":"4821"`).Want(http.StatusOK)

	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	for filter, ids := range map[string][]string{
		"--status=rejected": {note}, "--kind=note": {note}, "--profile=shop": {large}, "--host=shop": {large},
		"--tenant=acme": {note}, "--host-ref=4821": {note}, "--idempotency-key=k1": {note}, "--host=nobody": nil,
		"--created-after=1h": {note, large}, "--created-before=1h": nil, "--created-after=" + tomorrow: nil,
		"--limit=1": {note}, "--cursor=" + note: {large},
	} {
		var got []string
		for _, p := range decode[struct{ Data []client.Proposal }](t, want(t, env.CLI("proposals", "list", "--json", filter), 0)).Data {
			got = append(got, p.ID)
		}
		if !slices.Equal(got, ids) {
			t.Errorf("%s lists %v, want %v", filter, got, ids)
		}
	}
	for _, filter := range []string{"--status=done", "--host=", "--created-after=yesterday", "--limit=1001", "--cursor=x"} {
		name, _, _ := strings.Cut(filter[2:], "=")
		want(t, env.CLI("proposals", "list", filter), 2, name)
	}
	want(t, env.CLI("proposals", "list", "--limit=1"), 0, note, "rejected stopped cafe acme note Refund an order", "--cursor "+note)
	wantAPIShape(t, env, "/api/action-proposals", "proposals", "list")
	wantAPIShape(t, env, "/api/action-proposals?kind=none", "proposals", "list", "--kind=none")
}

func TestShow(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	shop := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Govern-Attempt") == "1" {
			http.Error(w, "mid-deploy", http.StatusInternalServerError)
		}
	})
	id := shop.Propose(`"payload":{"amount": 1280.00, "id": 9007199254740993}`)
	env.WaitForStatus(id, client.StatusDelivered)
	shop.Report(id, "accepted", `"actor":"mei","reason":"looks right"`).Want(http.StatusOK)

	want(t, env.CLI("proposals", "show", id), 0, "Title Refund an order", "Status accepted", "delivered, after 2 attempts", `{"amount":1280.00,`,
		"Proposed", "✗ Attempt 1: the host answered 500", "reply: mid-deploy", "✓ Attempt 2", "Delivered", "Accepted actor: mei reason: looks right")
	wantAPIShape(t, env, "/api/action-proposals/"+id+"/trace", "proposals", "show", id)
	want(t, env.CLI("proposals", "show", id, "--json"), 0, "1280.00", "9007199254740993")
	want(t, env.CLI("proposals", "show", unknownID), 3, "no such proposal")
	want(t, env.CLI("proposals", "show", "4821"), 3, "proposals list")
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const text = "退款\x1b[2J\u009b\u202e\u2066\u2028\x7f\rend"
	sent := `"` + strings.NewReplacer("\x1b", `\u001b`, "\r", `\r`).Replace(text) + `"`
	env := governtest.New(t)
	shop := env.Host("shop", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text, "\x9b") })
	id := shop.Propose(`"display":{"title":`+sent+`}`, `"payload":{"a":`+sent+`}`)
	env.WaitForStatus(id, client.StatusDelivered)
	shop.Report(id, "rejected", `"actor":`+sent, `"reason":`+sent).Want(http.StatusOK)

	for _, args := range [][]string{{"proposals", "list"}, {"proposals", "show", id}, {"proposals", "watch", id}} {
		for _, format := range []string{"--json=false", "--json"} {
			out := want(t, env.CLI(append(args, format)...), 0, "退款")
			if strings.ContainsAny(out, "\x1b\u009b\u202e\u2066\u2028\x7f\r") || strings.ToValidUTF8(out, "") != out {
				t.Errorf("govern %v %s can drive the terminal: %q", args, format, out)
			}
		}
	}
	trace := decode[client.Trace](t, want(t, env.CLI("proposals", "show", id, "--json"), 0))
	if got := trace.Facts[len(trace.Facts)-1].Reason; got != text {
		t.Errorf("the JSON gives the reason as %q, want %q", got, text)
	}
}

func TestWithdrawAndRedeliverOne(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	shop := env.Host("shop", nil)
	id := shop.Propose()
	env.WaitForStatus(id, client.StatusDelivered)

	want(t, env.CLI("proposals", "redeliver", id), 0, "due now")
	governtest.Eventually(t, "a second delivery", func() bool { return env.Proposal(id).Delivery.Attempts == 2 })
	wantAPIShape(t, env, "/api/action-proposals/"+id+"/trace", "proposals", "show", id)
	want(t, env.CLI("proposals", "withdraw", id), 0, "expired")
	wantAPIShape(t, env, "/api/action-proposals/"+id, "proposals", "withdraw", id)
	want(t, env.CLI("proposals", "redeliver", id), 4, "already expired")
	want(t, env.CLI("audit"), 0, "proposal.withdraw "+id, "proposal.redeliver "+id)
}

func TestDiscrepancies(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	id := shop.Propose()
	shop.Report(id, "accepted").Want(http.StatusOK)
	shop.Report(id, "rejected").Want(http.StatusOK)
	discrepancy := env.Trace(id).Discrepancies[0].ID

	want(t, env.CLI("discrepancies", "list"), 0, discrepancy, id, "conflicting_decisions", "both accepted and rejected")
	wantAPIShape(t, env, "/api/discrepancies", "discrepancies", "list")
	want(t, env.CLI("status"), 0, "shop attention", "govern discrepancies list")
	want(t, env.CLI("discrepancies", "resolve", discrepancy, "--note", " "), 2, "note")
	want(t, env.CLI("discrepancies", "resolve", unknownID, "--note", "x"), 3)
	want(t, env.CLI("discrepancies", "resolve", discrepancy, "--note", "a double click"), 0, "Resolved conflicting_decisions")
	want(t, env.CLI("discrepancies", "resolve", discrepancy, "--note", "another"), 0, "closed already")
	want(t, env.CLI("discrepancies", "list"), 0, "No open discrepancies")
	want(t, env.CLI("proposals", "show", id), 0, "Rejected", "Discrepancy opened", "Discrepancy resolved", "note: a double click")
}

func TestWatchFollowsTheFeedAndGoesOnFromItsCursor(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	terminal := cli.Terminal{Getenv: env.Getenv()}
	earlier := shop.Propose()
	all := start(t, terminal, "proposals", "watch", "--all")
	all.waitFor(earlier)
	all.interrupt()
	want(t, all.wait(), 0)

	watch := start(t, terminal, "proposals", "watch")
	watch.waitFor("Watching")
	env.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'govern cli'`)
	id := shop.Propose()
	shop.Report(id, "accepted", `"actor":"mei"`).Want(http.StatusOK)
	watch.waitFor("mei")
	watch.interrupt()
	out := watch.wait()
	if strings.Contains(want(t, out, 0, id+" · Proposed", id+" ✓ Accepted · mei", "--cursor"), earlier) {
		t.Errorf("the watch shows what came before it:\n%s", out.Stdout)
	}

	shop.Report(id, "executed").Want(http.StatusOK)
	words := strings.Fields(out.Stderr)
	resumed := start(t, terminal, "proposals", "watch", "--json", "--cursor="+words[len(words)-1])
	resumed.waitFor("executed")
	resumed.interrupt()
	if event := decode[struct{ Type, Status string }](t, want(t, resumed.wait(), 0)); event.Type != "fact" || event.Status != "executed" {
		t.Errorf("it went on with %+v, want only the executed fact", event)
	}
	want(t, env.CLI("proposals", "watch", "--cursor=x"), 2, "cursor")
}

func TestWatchFollowsOneProposalToItsEnd(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", governtest.Answering(http.StatusInternalServerError, http.StatusOK))
	id := shop.Propose()
	watch := start(t, cli.Terminal{Getenv: env.Getenv()}, "proposals", "watch", id)
	watch.waitFor("Proposed")
	env.StartWorker()
	watch.waitFor("Delivered")
	shop.Report(id, "accepted").Want(http.StatusOK)
	shop.Report(id, "executed").Want(http.StatusOK)

	out := want(t, watch.wait(), 0, "Title", "Proposed", "Attempt 1", "Attempt 2", "Delivered", "Accepted", "Executed")
	if strings.Count(out, "Proposed") != 1 || strings.Count(out, "Attempt") != 2 {
		t.Errorf("an entry is repeated:\n%s", out)
	}
	want(t, env.CLI("proposals", "watch", unknownID), 3)
	want(t, env.CLI("proposals", "watch", id, "--all"), 2, "for the feed")
}
