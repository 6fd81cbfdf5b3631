package httpapi_test

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func list(env *governtest.Env, key, query string) (ids []string, next *string) {
	env.T.Helper()
	found := pageIn[struct{ ID string }](env.Get(key, proposals+"?"+query))
	for _, p := range found.Data {
		ids = append(ids, p.ID)
	}
	return ids, found.Next
}

func TestTraceShowsASinksReplyToAllButAgents(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_BASE=1h")
	host := env.Host("shop", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "stack trace", http.StatusTeapot) })
	id := host.Propose()
	governtest.Eventually(t, "an attempt", func() bool { return env.Proposal(id).Delivery.Attempts > 0 })

	path := proposals + "/" + id + "/trace"
	contains(t, env.Get(env.AdminKey, path).Body, "stack trace")
	contains(t, env.Get(host.Key, path).Body, "stack trace")
	asAgent := env.Get(env.AgentKey, path).Body
	contains(t, asAgent, `"status_code":418`, `"state":"retrying"`, `"last_error":"the host answered 418"`)
	lacks(t, asAgent, "stack trace")
}

func TestListFilters(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop, bank := env.Host("shop", nil), env.Host("bank", nil)
	reimport(env, shop, "sibling", "null", sink)
	propose := func(host *governtest.Host, fields string) (id string, at time.Time) {
		p := env.Proposal(host.Propose(fields))
		governtest.Eventually(t, "the next millisecond", func() bool { return time.Since(p.CreatedAt) > time.Millisecond })
		return p.ID, p.CreatedAt
	}
	a, aAt := propose(shop, `"idempotency_key":"a&b"`)
	b, bAt := propose(shop, `"bot_profile_id":"sibling","kind":"退款","runtime_context":{"host_organization_slug":"t"}`)
	c, cAt := propose(bank, `"idempotency_key":"a&b","runtime_context":{"host_organization_slug":"t"}`)
	shop.Report(a, "accepted", `"host_ref":7`).Want(http.StatusOK)
	utc := func(at time.Time) string { return at.Format(time.RFC3339Nano) }

	for query, want := range map[string][]string{
		"":                                    {c, b, a},
		"status=proposed":                     {c, b},
		"status=executed":                     nil,
		"kind=%E9%80%80%E6%AC%BE":             {b},
		"kind=refund%25":                      nil,
		"bot_profile_id=shop":                 {a},
		"bot_profile_id=nobody":               nil,
		"host=shop":                           {b, a},
		"host=nobody":                         nil,
		"host=bank&bot_profile_id=shop":       nil,
		"host_tenant=t":                       {c, b},
		"host_tenant=t&host=shop":             {b},
		"host_ref=7":                          {a},
		"idempotency_key=a%26b":               {c, a},
		"created_after=" + utc(aAt):           {c, b},
		"created_before=" + utc(cAt):          {b, a},
		"created_after=9999-01-01T00:00:00Z":  nil,
		"created_before=1960-01-01T00:00:00Z": nil,

		"created_after=" + utc(bAt.In(time.FixedZone("", 8*3600))): {c},
	} {
		got, _ := list(env, env.AgentKey, query)
		equal(t, query, got, want)
	}
	got, _ := list(env, bank.Key, "host=shop")
	equal(t, "another host's, by name", got, nil)

	for query, want := range map[string]refusal{
		"staus=proposed":           invalid("staus"),
		"status=done":              unprocessable("invalid_status", "status"),
		"status=":                  invalid("status"),
		"kind=a&kind=b":            invalid("kind"),
		"kind=%00":                 invalid("kind"),
		"host_ref=%ff":             invalid("host_ref"),
		"%ff=1":                    invalid(""),
		"kind=%zz":                 invalid(""),
		"created_after=2027-01-02": invalid("created_after"),
		"limit=0":                  invalid("limit"),
		"limit=1001":               invalid("limit"),
		"limit=ten":                invalid("limit"),
		"cursor=7":                 invalid("cursor"),
	} {
		want.check(query, env.Get(env.AgentKey, proposals+"?"+query))
	}
}

func TestListPagesWithoutGapsWhileProposalsArrive(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	var want []string
	for range govern.DefaultPageSize + 2 {
		want = slices.Insert(want, 0, host.Propose())
	}

	got, next := list(env, env.AgentKey, "")
	equal(t, "the default size", len(got), govern.DefaultPageSize)
	for next != nil {
		host.Propose()
		var more []string
		more, next = list(env, env.AgentKey, "limit=1&cursor="+*next)
		equal(t, "a later page's size", len(more), 1)
		got = append(got, more...)
	}
	equal(t, "ids", got, want)
}

func TestPageOfLargeProposalsEndsEarly(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	for range 9 {
		host.Propose()
	}
	// Spaces after the metadata make a proposal large, and are quick to read back.
	env.Exec(`UPDATE proposals SET metadata = metadata || repeat(' ', 1000000)::bytea`)

	first, err := env.App.Proposals.List(t.Context(), env.Operator, govern.Filter{}, govern.Paging{})
	env.Must(err)
	if len(first.Data) != 8 || first.NextCursor == nil {
		t.Fatalf("the first page has %d and the cursor %v; want 8 and a cursor", len(first.Data), first.NextCursor)
	}
	rest, next := list(env, env.AgentKey, "cursor="+*first.NextCursor)
	if len(rest) != 1 || next != nil {
		t.Errorf("the second page has %d and the cursor %v; want 1 and none", len(rest), next)
	}
}

// waiter is a request that an API of its own is holding.
type waiter struct {
	t       *testing.T
	reply   chan governtest.Response
	stopAPI func()
}

// startWaiter returns once the API has read the record, and found that it must wait.
func startWaiter(t *testing.T, env *governtest.Env, key, path string) waiter {
	t.Helper()
	api := env.Open()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	env.Must(err)
	w := waiter{t, make(chan governtest.Response, 1), env.Go(func(ctx context.Context) error { return api.ServeAPI(ctx, listener) })}
	go func() { w.reply <- env.Get(key, "http://"+listener.Addr().String()+path) }()
	// A key's first use takes two queries, and the record a third.
	governtest.Eventually(t, "a waiter that has looked up its key and its record, and holds no connection", func() bool {
		hot, general := api.DB.Hot.Pgx.Stat(), api.DB.Pgx.Stat()
		return hot.AcquireCount()+general.AcquireCount() >= 3 && hot.AcquiredConns()+general.AcquiredConns() == 0
	})
	equal(t, "replies before anything has happened", len(w.reply), 0)
	return w
}

// answer returns a reply that comes well before the minute that the waiters ask for.
func (w waiter) answer() governtest.Response {
	w.t.Helper()
	governtest.Eventually(w.t, "the waiter's reply", func() bool { return len(w.reply) > 0 })
	return <-w.reply
}

func TestWaitEndsWithWhatAnotherAPIWrites(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	path := proposals + "/" + id

	decision := startWaiter(t, env, env.AgentKey, path+"?wait=600")
	outcome := startWaiter(t, env, env.AgentKey, path+"?wait=60&while=proposed,accepted")
	host.Report(id, "accepted").Want(http.StatusOK)
	equal(t, "the decision", proposalIn(decision.answer(), http.StatusOK).Status, client.StatusAccepted)

	env.Post(host.Key, path+"/receipts", `{"idempotency_key":"k","outcome":"failed","reason":"declined"}`).Want(http.StatusCreated)
	contains(t, outcome.answer().Body, `"status":"accepted"`, `"execution":{"outcome":"failed","reason":"declined"`)
}

func TestWaitEndsAtItsTimeAndRefusesBadParameters(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	path := proposals + "/" + env.Host("shop", nil).Propose()

	started := time.Now()
	equal(t, "the status", proposalIn(env.Get(env.AgentKey, path+"?wait=0.2"), http.StatusOK).Status, client.StatusProposed)
	env.Get(env.AgentKey, path+"?wait=60&while=delivered").Want(http.StatusOK)
	notFound.check("no such proposal", env.Get(env.AgentKey, proposals+"/"+uuid.NewString()+"?wait=60"))
	if took := time.Since(started); took < 200*time.Millisecond || took > governtest.Patience {
		t.Errorf("took %v; only the first request should have waited", took)
	}

	for _, query := range []string{"wait=-1", "wait=NaN", "wait=30s", "wiat=30"} {
		name, _, _ := strings.Cut(query, "=")
		invalid(name).check(query, env.Get(env.AgentKey, path+"?"+query))
	}
	unprocessable("invalid_status", "while").check("while", env.Get(env.AgentKey, path+"?wait=1&while=proposed,done"))
}

func TestShutdownAnswersWaiters(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)

	onFeed := startWaiter(t, env, env.AgentKey, feed+"?wait=60")
	onFeed.stopAPI()
	contains(t, onFeed.answer().Want(http.StatusOK).Body, `"data":[]`)

	onProposal := startWaiter(t, env, env.AgentKey, proposals+"/"+env.Host("shop", nil).Propose()+"?wait=60")
	onProposal.stopAPI()
	equal(t, "the status", proposalIn(onProposal.answer(), http.StatusOK).Status, client.StatusProposed)
}
