package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestPagesTellTheScene(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	admin, pages := signIn(s.Env, s.AdminKey), s.pages()
	for name, phrases := range map[string][]string{
		"overview": {
			"2 of 4", "billing down", "answered 503", "6 waiting", "govern import FILE --env NAME --host=billing",
			"support_desk attention", "1 open discrepancy", "ticket_shop healthy", "warehouse idle", "connected for",
		},
		"executed": {
			"Refund order 7731 executed", "Grant 4 of 5 left", "Permit Issued", "Redemption Spent", "Receipt The host says it succeeded",
			`"amount": 2400.00,`, "evidence, not authority", "Saturday's show was cancelled", "notice-118",
			"Proposed", "Attempt 1", "deploy in progress", "Attempt 2", "Delivered", "Accepted", "陳怡君",
			"Permit issued", "Permit redeemed", "Receipt: succeeded", "Executed",
		},
		"waiting":       {"Redeliver", "Attempt 1", "no healthy upstream", "retrying"},
		"contradicted":  {"both accepted and rejected", "Resolve"},
		"proposals":     {"Credit invoice 2056", "林雅婷", "rejected discrepancy", "Refund order 7731", "harbour-tickets"},
		"discrepancies": {"林雅婷", "blocks permits"},
		"profiles":      {"billing", "action_proposal_sink", "/sink", "advisor", "/advisor?…", "ticket_shop", "Required"},
		"grants":        {"refund_order", "ticket_shop", "live", "4 of 5 left"},
		"tool-calls":    {"advisor version 1", "failed", "billing", "succeeded", "ticket_shop"},
		"audit":         {"key.create", "grant.create"},
	} {
		reply := admin.get(pages[name]).Want(http.StatusOK)
		wantText(t, reply.Body, phrases...)
		if policy := reply.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", name, policy)
		}
		if blocked := regexp.MustCompile(`<script|<style| style=|(src|href)="(https?:)?//`).FindString(reply.Body); blocked != "" {
			t.Errorf("%s has %q, which its policy would block", name, blocked)
		}
		everything := reply.Body + s.Log()
		if strings.HasPrefix(pages[name], "/console/proposals/") {
			everything += admin.page(pages[name] + "/trace.json")
		}
		for i, secret := range s.secrets {
			if strings.Contains(everything, secret) {
				t.Errorf("%s, its trace or the log holds secret %d", name, i)
			}
		}
	}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	admin := signIn(env, env.AdminKey)
	wantText(t, admin.page("/console"), "No worker is running", "govern import")
	wantText(t, admin.page("/console/proposals"), "No proposals yet")
	wantText(t, admin.page("/console/proposals?q=lost"), "No proposal matches")
	wantText(t, admin.page("/console/profiles"), "govern import")
	wantText(t, admin.page("/console/grants"), "govern grant create")
	wantText(t, admin.page("/console/tool-calls"), "--tools")
}

func TestFiltersAndSearch(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop, desk, admin := env.Host("shop", nil), env.Host("desk", nil), signIn(env, env.AdminKey)
	const uuidKey = "7d444840-9dc0-11d1-b245-5ffdce74fad2"
	refund := shop.Propose(`"idempotency_key":"訂單 7&8"`, `"runtime_context":{"host_organization_slug":"harbour"}`)
	closing := desk.Propose(`"kind":"close_account"`, `"idempotency_key":"`+uuidKey+`"`)
	desk.Report(closing, "accepted", `"host_ref":"訂單 7&8"`).Want(http.StatusOK)
	both, text := []string{closing, refund}, url.QueryEscape("訂單 7&8")
	for query, want := range map[string][]string{
		"q=&status=&host=":                  both,
		"status=accepted":                   {closing},
		"host=shop":                         {refund},
		"host=nobody":                       nil,
		"bot_profile_id=desk":               {closing},
		"kind=close_account":                {closing},
		"host_tenant=harbour":               {refund},
		"idempotency_key=" + text:           {refund},
		"host_ref=" + text:                  {closing},
		"created_after=2020-01-01T00:00":    both,
		"created_after=2999-01-01T00:00":    nil,
		"created_after=2020-01-01T00:00:30": both,
		"created_after=2999-01-01T00:00+08": nil,
		"created_before=2020-01-01T00:00":   nil,
		"q=+" + text:                        both,
		"q=" + text + "&host=desk":          {closing},
		"q=" + text + "&idempotency_key=no": nil,
		"q=" + uuidKey:                      {closing},
	} {
		if got := admin.listed("/console/proposals?" + query); !slices.Equal(got, want) {
			t.Errorf("?%s lists %v, want %v", query, got, want)
		}
	}
	if to := admin.get("/console/proposals?q=" + refund).Header.Get("Location"); to != "/console/proposals/"+refund {
		t.Errorf("a search by id led to %q", to)
	}
	for path, field := range map[string]string{
		"/proposals?status=done": "status", "/proposals?created_after=today": "created_after", "/proposals?q=%00": "the search",
		"/proposals?host=%ff": "host", "/proposals?q=%zz": "not encoded", "/audit?cursor=7": "cursor", "?cursor=-1": "cursor",
	} {
		wantText(t, admin.get("/console"+path).Want(http.StatusUnprocessableEntity).Body, field)
	}
}

func TestPagingASearchSkipsNothing(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	// The oldest matches only by its host_ref, the newest in both ways, and more than a page between them by their key.
	ids := []string{host.Propose()}
	for tenant := range 55 {
		ids = append(ids, host.Propose(fmt.Sprintf(`"idempotency_key":"same","runtime_context":{"host_organization_slug":"t%d"}`, tenant)))
	}
	host.Propose()
	slices.Reverse(ids)
	for _, id := range []string{ids[0], ids[len(ids)-1]} {
		host.Report(id, "accepted", `"host_ref":"same"`).Want(http.StatusOK)
	}
	if got := admin.listed("/console/proposals?q=same"); !slices.Equal(got, ids) {
		t.Errorf("got %d proposals %v, want the %d that match, newest first", len(got), got, len(ids))
	}
}

// addHosts adds hosts that have had attempts in every hour of the last day.
func addHosts(env *governtest.Env, n int) {
	env.Exec(`WITH added AS (
			INSERT INTO hosts (workspace_id, name) SELECT $1, 'host_' || i FROM generate_series(1, $2::integer) i RETURNING id
		), health AS (INSERT INTO host_health (host_id, last_success_at) SELECT id, now() FROM added)
		INSERT INTO host_activity SELECT id, date_trunc('hour', now()) - ago * interval '1 hour', 100, 1 FROM added, generate_series(0, 23) ago`,
		env.Operator.Reach.WorkspaceID, n)
}

func TestAThousandHostsMakeALightOverview(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	addHosts(env, 1000)
	env.Exec(`UPDATE host_health SET down_since = now() WHERE host_id = (SELECT id FROM hosts WHERE name = 'host_999')`)
	admin := signIn(env, env.AdminKey)
	page := admin.page("/console")
	wantText(t, page, "1 of 1,000", "host_999 down", "host_1 healthy", "Next page")
	if len(page) > 100<<10 {
		t.Errorf("the overview has %d bytes", len(page))
	}
	if last := admin.walk("/console?cursor=975"); len(last) != 1 || !strings.Contains(last[0], "host_998") {
		t.Errorf("the last 25 hosts take %d pages, or lack the last by name", len(last))
	}
}

func TestOverviewNamesWhatIsHeld(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", governtest.Answering(http.StatusServiceUnavailable))
	for range 6 {
		host.Propose(`"runtime_context":{"host_organization_slug":"<img src=x>"}`)
	}
	admin := signIn(env, env.AdminKey)
	governtest.Eventually(t, "the hold", func() bool { return strings.Contains(admin.page("/console"), "Held for") })
	if page := admin.page("/console"); strings.Contains(page, "<img src=x>") || !strings.Contains(page, "tenant &#34;&lt;img src=x&gt;&#34;") {
		t.Errorf("want the tenant named as text:\n%s", page)
	}
}

func TestAgentsTextStaysText(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	const markup = `<img src=x>'&`
	const text = `"` + markup + "\u202eevil\u200b" + `"`
	const withEscape = `"` + markup + `\u001b[2J"`
	host := env.Host(markup, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"host_ref":`+text+`}`) })
	id := env.Deliver([]byte(host.ProposalBody(
		`"kind":`+text, `"idempotency_key":`+text, `"runtime_context":{"host_organization_slug":`+text+`}`,
		`"display":{"title":`+text+`,"body":`+withEscape+`,"more":`+text+`}`, `"payload":{`+text+`:`+text+`}`,
		`"review_payload":{`+text+`:`+withEscape+`}`, `"metadata":{"run":`+text+`}`,
	)))
	host.Report(id, "accepted", `"actor":`+text, `"reason":`+withEscape, `"evidence":[`+text+`]`).Want(http.StatusOK)
	contradict(env, host, id)
	env.Post(env.AdminKey, "/api/authority-grants", `{"host":"`+markup+`","kinds":[`+text+`]}`).Want(http.StatusCreated)

	admin := signIn(env, env.AdminKey)
	for _, path := range []string{
		"/console", "/console/proposals", "/console/proposals?q=" + url.QueryEscape(strings.Trim(text, `"`)), "/console/proposals/" + id,
		"/console/discrepancies", "/console/profiles", "/console/grants", "/console/audit",
	} {
		page := admin.page(path)
		wantText(t, page, markup)
		if strings.Contains(page, "<img src=x") || strings.ContainsAny(page, "\u202e\u200b\x1b") {
			t.Errorf("%s has the markup, or a hidden character, as it was sent", path)
		}
	}
	wantText(t, admin.page("/console/proposals/"+id), "[U+202E]evil[U+200B]", "[U+001B][2J")
}

// largeFields make the largest page that one request can: deep, long and wide at once.
var largeFields = []string{
	`"payload":{"deep":` + strings.Repeat("[", 90) + strings.Repeat("0,", 150_000) + "0" + strings.Repeat("]", 90) + `}`,
	`"context_snapshot":{"long":"` + strings.Repeat("<", 300_000) + `","after":9007199254740993}`,
	`"review_payload":{"summary":"` + strings.Repeat("長", 100_000) + `"}`,
}

func TestALargeProposalMakesASmallPage(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	id := host.Propose(largeFields...)
	contradict(env, host, id)
	for range 60 {
		host.Report(id, "accepted").Want(http.StatusOK)
		host.Report(id, "rejected").Want(http.StatusOK)
	}
	path := "/console/proposals/" + id
	page := admin.page(path)
	wantText(t, page, "This is shortened", `"after": 9007199254740993`, "(shortened;", "Proposed", "4 more entries")
	if len(page) > 150<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
	if whole := admin.page(path + "/trace.json"); !strings.Contains(whole, largeFields[0]) {
		t.Error("the trace lacks the whole payload")
	}
	wantText(t, admin.page("/console/discrepancies"), "refund_order")
}

func TestAProposalThatRetentionEmptiedSaysSo(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id, admin := env.Host("shop", nil).Propose(), signIn(env, env.AdminKey)
	const notice = "Retention has removed"
	if strings.Contains(admin.page("/console/proposals/"+id), notice) {
		t.Error("a whole proposal is said to be emptied")
	}
	proposal, err := env.App.Proposals.Get(t.Context(), env.Operator, uuid.MustParse(id))
	env.Must(err)
	emptied, err := proposal.Emptied()
	env.Must(err)
	env.Exec(`UPDATE proposals SET body = $1`, emptied.Body)
	wantText(t, admin.page("/console/proposals/"+id), "refund_order", notice, "Proposed")
}

func TestASilentDatabaseGetsAClearPage(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	admin := signIn(env, env.AdminKey)
	tx, err := env.App.DB.Pgx.Begin(t.Context())
	env.Must(err)
	t.Cleanup(func() { _ = tx.Rollback(context.WithoutCancel(t.Context())) })
	_, err = tx.Exec(t.Context(), `LOCK TABLE audit_log`)
	env.Must(err)

	reply := admin.get("/console/audit").Want(http.StatusServiceUnavailable)
	wantText(t, reply.Body, "The database is not answering", "govern doctor", "Try again")
	if reply.Header.Get("Retry-After") == "" {
		t.Error("the reply has no Retry-After")
	}
	env.Must(tx.Rollback(t.Context()))
	admin.page("/console/audit")
}

func BenchmarkPages(b *testing.B) {
	env := governtest.NewWithoutWorker(b)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	addHosts(env, 1000)
	large := host.Propose(largeFields...)
	for range 50 {
		contradict(env, host, host.Propose())
	}
	env.Exec(`ANALYZE`)
	for name, path := range map[string]string{
		"1000 hosts": "/console", "proposals": "/console/proposals", "discrepancies": "/console/discrepancies",
		"large proposal": "/console/proposals/" + large,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				admin.page(path)
			}
		})
	}
}
