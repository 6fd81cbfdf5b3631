//go:build system

package system_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/caller"
	"github.com/tonetify/govern/test/system/script"
)

// One container plays both hosts. Each has one profile, of the same name.
const (
	reportingHost = "reporting_host"
	permitHost    = "permit_host"

	maxAgents = 64
)

// clients are those who rely on Govern: agents, two hosts and a reader of the feed.
// Each remembers what Govern told it.
type clients struct {
	apis               []*node
	host               *node
	neighbour          *node // nil if Govern has the database to itself
	agentKey, adminKey string
	orders             atomic.Uint64

	mu           sync.Mutex
	acknowledged []audit.Acknowledgement
	rejections   []audit.Report
	feed         []audit.Event
}

func startClients(t *testing.T, apis []*node) *clients {
	t.Helper()
	args := []string{"-seed", strconv.FormatUint(*seed, 10)}
	for _, api := range apis {
		args = append(args, api.name+":8080")
	}
	c := &clients{apis: apis}
	c.host = startProgram(t, &node{name: "host", network: apis[0].network}, "host", args...)
	must(t, await(t.Context(), func(ctx context.Context) error { return c.setSink(ctx, script.Sink{Mode: script.Healthy}) }))

	govern := func(stdin string, env []string, args ...string) string {
		out, err := apis[0].exec(t.Context(), stdin, env, append([]string{"govern"}, args...)...)
		must(t, err)
		return out
	}
	for _, host := range []string{reportingHost, permitHost} {
		registration := fmt.Sprintf(`{"kind": "host_runtime_registration", "host": %q, "bot_profile": {"id": %[1]q},
			"capabilities": {"action_proposal_sink": {"url": "http://host:8080/deliveries", "api_key_env": "HOST_KEY"}}}`, host)
		govern(registration, []string{"HOST_KEY=" + script.Key(host)}, "import", "/dev/stdin", "--env", "HOST_KEY")
	}
	govern("", nil, "host", "require-permits", permitHost)
	govern("", nil, "grant", "create", "--host", permitHost, "--kinds", "refund_order")
	c.agentKey = govern("", nil, "key", "create", "--role", "agent")
	c.adminKey = govern("", nil, "key", "create", "--role", "admin")

	var reader sync.WaitGroup
	t.Cleanup(reader.Wait)
	reader.Go(func() {
		if err := c.followFeed(t.Context()); t.Context().Err() == nil {
			t.Errorf("follow the feed: %v", err)
		}
	})
	return c
}

// call insists on an answer from either API, and decodes it.
func (c *clients) call(ctx context.Context, r caller.Request, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := r.Insist(ctx, func() []string { return addresses(httpPort, c.apis...) })
	if err != nil {
		return err
	}
	if err := reply.Decode(answer); err != nil {
		return fmt.Errorf("%s %s: %w", r.Method, r.Path, err)
	}
	return nil
}

func (c *clients) read(ctx context.Context, path string, answer any) error {
	return c.call(ctx, caller.Request{Method: http.MethodGet, Path: path, Key: c.adminKey}, answer)
}

func (c *clients) setSink(ctx context.Context, sink script.Sink) error {
	return c.host.ask(ctx, caller.Request{Method: http.MethodPut, Path: "/sink", Body: sink}, &sink)
}

func (c *clients) hostLog(ctx context.Context) (log audit.HostLog, err error) {
	err = c.host.ask(ctx, caller.Request{Method: http.MethodGet, Path: "/log"}, &log)
	return log, err
}

// draft is the body of a create.
type draft struct {
	Profile string `json:"bot_profile_id"`
	Kind    string `json:"kind"`
	Key     string `json:"idempotency_key"`
	Display struct {
		Title string `json:"title"`
	} `json:"display"`
	Payload json.RawMessage `json:"payload"`
}

func (c *clients) newDraft(host string, verdict script.Verdict) draft {
	number := c.orders.Add(1)
	d := draft{Profile: host, Kind: "refund_order", Key: fmt.Sprint("refund-", number)}
	d.Display.Title = fmt.Sprint("Refund order ", number)
	// Key order, digits and an escape that a careless store would rewrite.
	d.Payload = fmt.Appendf(nil, `{"verdict":%q,"number":%d,"amount":1280.10,"charge":9007199254740993,"note":"退款\u0000"}`, verdict, number)
	return d
}

// ignoredDraft stays undecided, so no fact from the host can stand in for a missing
// delivery or suppress a repeated one.
func (c *clients) ignoredDraft() draft { return c.newDraft(reportingHost, script.Ignore) }

// mixedDrafts draws hosts and verdicts from the seed.
func (c *clients) mixedDrafts() func() draft {
	luck := rand.New(rand.NewPCG(*seed, 0))
	return func() draft {
		return c.newDraft([]string{reportingHost, permitHost}[luck.IntN(2)], script.Verdicts[luck.IntN(len(script.Verdicts))])
	}
}

func (c *clients) createRequest(d draft) caller.Request {
	return caller.Request{Method: http.MethodPost, Path: "/api/action-proposals", Key: c.agentKey, Body: d}
}

// propose sends the draft, under one key, until it is acknowledged.
func (c *clients) propose(ctx context.Context, d draft) (id string, err error) {
	var proposal struct{ ID string }
	if err := c.call(ctx, c.createRequest(d), &proposal); err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.acknowledged = append(c.acknowledged, audit.Acknowledgement{ProposalID: proposal.ID, Payload: string(d.Payload)})
	return proposal.ID, nil
}

// reject sends a rejection for the reporting host, at a moment that the test chooses, until it is acknowledged.
func (c *clients) reject(ctx context.Context, id string) error {
	fact := json.RawMessage(`{"action_proposal_lifecycle": {"status": "rejected", "writer": "surface", "idempotency_key": "rejection"}}`)
	request := caller.Request{Method: http.MethodPost, Path: "/api/action-proposals/" + id + "/lifecycle", Key: script.Key(reportingHost), Body: fact}
	if err := c.call(ctx, request, &struct{}{}); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rejections = append(c.rejections, audit.Report{ProposalID: id, Key: "rejection", Claim: "rejected", Acknowledged: true})
	return nil
}

func (c *clients) awaitDelivery(t *testing.T, id string) {
	t.Helper()
	must(t, await(t.Context(), func(ctx context.Context) error {
		var proposal struct{ Status string }
		if err := c.read(ctx, "/api/action-proposals/"+id, &proposal); err != nil || proposal.Status == "delivered" {
			return err
		}
		return fmt.Errorf("proposal %s is still %s", id, proposal.Status)
	}))
}

// proposeSteadily makes up to count proposals, or stops early when enough is closed.
// Agents that fell behind in an outage catch up after it, as real ones would.
func (c *clients) proposeSteadily(ctx context.Context, count, perSecond int, next func() draft, enough <-chan struct{}) error {
	agents, ctx := errgroup.WithContext(ctx)
	agents.SetLimit(maxAgents)
	began := time.Now()
	for i := range count {
		select {
		case <-ctx.Done():
			return cmp.Or(agents.Wait(), ctx.Err())
		case <-enough:
			return agents.Wait()
		case <-time.After(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(perSecond)))):
		}
		d := next()
		agents.Go(func() error {
			_, err := c.propose(ctx, d)
			return err
		})
	}
	return agents.Wait()
}

// underLoad runs work while agents make proposals.
func (c *clients) underLoad(t *testing.T, perSecond int, next func() draft, work func()) {
	t.Helper()
	enough, done := make(chan struct{}), make(chan error, 1)
	go func() { done <- c.proposeSteadily(t.Context(), perSecond*600, perSecond, next, enough) }()
	work()
	close(enough)
	must(t, <-done)
}

type feedPage struct {
	Data   []audit.Event `json:"data"`
	Cursor string        `json:"next_cursor"`
}

func (c *clients) followFeed(ctx context.Context) error {
	path := "/api/lifecycle-events?limit=1000&wait=2"
	for cursor := ""; ; {
		var page feedPage
		if err := c.read(ctx, path+cursor, &page); err != nil {
			return err
		}
		cursor = "&cursor=" + url.QueryEscape(page.Cursor)
		c.mu.Lock()
		c.feed = append(c.feed, page.Data...)
		c.mu.Unlock()
	}
}

// told returns what the agents and the feed's reader have been told so far.
func (c *clients) told() ([]audit.Acknowledgement, []audit.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.acknowledged), slices.Clip(c.feed)
}
