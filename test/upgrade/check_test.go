//go:build upgrade

package upgrade_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/caller"
)

// upgrade takes the steps that an operator does, from a running API to today's, and wants every record to read the same.
func (h *history) upgrade(read func() records) {
	h.t.Helper()
	before := read()
	h.stop(h.api)
	h.awaitSessionsEnded()

	began := time.Now()
	_, progress, err := output(h.command(h.t.Context(), today, "govern", "migrate"))
	must(h.t, err)
	h.t.Logf("govern migrate took %s, and said:\n%s", time.Since(began).Round(time.Millisecond), progress)
	if progress == "" {
		h.t.Error("govern migrate showed no progress")
	}
	h.version = today
	if again := decode[struct{ Applied int }](h.t, []byte(h.govern("migrate", "--json"))); again.Applied != 0 {
		h.t.Errorf("a second govern migrate applied %d migrations", again.Applied)
	}

	h.startAPI()
	requireSame(h.t, before, read())
}

// requireLikeNew compares Govern's schema with that of an installation which began today.
func (h *history) requireLikeNew() {
	h.t.Helper()
	schema := cmp.Or(h.schema, "govern")
	want := h.newDatabase("fresh").migrated(today).describe(schema)
	if len(want) == 0 {
		h.t.Fatalf("a new installation has nothing in the schema %s", schema)
	}
	h.requireSchema(schema, want)
}

func (h *history) requireSchema(schema string, want []string) {
	h.t.Helper()
	for _, change := range audit.Changes(want, h.describe(schema)) {
		h.t.Errorf("the schema %s %s", schema, change)
	}
}

// requireLifeGoesOn has each user of the installation take up where they stopped.
func (h *history) requireLifeGoesOn() {
	h.t.Helper()
	must(h.t, h.depotIsDown())
	h.requireReplays()
	h.requireBacklogDelivered()

	h.startWorker()
	h.send(get(h.revokedKey, "action-proposals"), http.StatusUnauthorized)
	h.send(h.toolCall("advisor"), http.StatusOK)
	h.requirePermitsHold()
	h.receipt(h.spentPermit(h.accepted("refund")), "succeeded")
	for _, b := range h.bookmarks {
		h.readOn(b)
	}
	// This draws on a sequence, which must not have begun again.
	h.govern("workspace", "create", "production")
	h.govern("doctor")
}

// requireReplays repeats every create, fact and receipt, those of pruned proposals too.
func (h *history) requireReplays() {
	h.t.Helper()
	before := h.read()
	replay := func(r caller.Request) []byte {
		reply := h.send(r, http.StatusOK)
		if reply.Header.Get("Idempotent-Replayed") != "true" {
			h.t.Errorf("%s %s is no replay: %s", r.Path, r.Body, reply)
		}
		return reply.Body
	}
	for _, p := range h.proposals {
		if id := decode[struct{ ID string }](h.t, replay(p.create)).ID; id != p.id {
			h.t.Errorf("the replay of %s gives %s", p.id, id)
		}
		body, err := json.Marshal(p.create.Body)
		must(h.t, err)
		altered := p.create
		altered.Body = json.RawMessage(bytes.Replace(body, []byte("1280.10"), []byte("1280.11"), 1))
		h.requireRefusal(altered, http.StatusUnprocessableEntity, "idempotency_key_reused")
	}
	for _, report := range h.reports {
		replay(report)
	}
	requireSame(h.t, before, h.read())
}

var lostJobs = regexp.MustCompile(`(?m)^govern_jobs_replaced_total\{reason="job_lost"\} [1-9].*`)

// requireBacklogDelivered mends the hosts, and wants one delivery of each proposal that waited and none of any other.
func (h *history) requireBacklogDelivered() {
	h.t.Helper()
	want := map[string]int{}
	for _, p := range h.proposals {
		want[p.id] = len(h.host.arrivalsOf(p.id))
	}
	h.host.mend()
	h.startWorker()
	for _, p := range h.backlog {
		h.awaitStatus(p, "delivered")
		want[p.id]++
	}
	// The sweep for lost jobs would deliver the backlog even if the upgrade had dropped the queue.
	metrics, err := caller.Request{Method: http.MethodGet, Path: "/metrics"}.Send(h.t.Context(), h.worker.address)
	must(h.t, err)
	if lost := lostJobs.Find(metrics.Body); lost != nil {
		h.t.Errorf("the backlog lost its jobs: %s", lost)
	}
	h.stop(h.worker)

	for _, p := range h.proposals {
		if got := len(h.host.arrivalsOf(p.id)); got != want[p.id] {
			h.t.Fatalf("%s has arrived %d times, want %d", p.id, got, want[p.id])
		}
	}
	for _, p := range h.backlog {
		h.requireSameDelivery(p)
	}
}

func (h *history) requireSameDelivery(p proposal) {
	h.t.Helper()
	arrivals := h.host.arrivalsOf(p.id)
	first, last := arrivals[0], arrivals[len(arrivals)-1]
	if !bytes.Equal(first.body, last.body) || !bytes.Contains(last.body, []byte(p.payload)) {
		h.t.Errorf("the payload %s arrived in\n%s\nand then in\n%s", p.payload, first.body, last.body)
	}
	if was, is := first.header.Get("Idempotency-Key"), last.header.Get("Idempotency-Key"); was != is {
		h.t.Errorf("%s arrived under the key %q, and then under %q", p.id, was, is)
	}
	if p.host != shop {
		return
	}
	if got := last.header.Get("Authorization"); got != "Bearer "+shopKey {
		h.t.Errorf("%s arrived with %q, want the shop's newer key", p.id, got)
	}
	verifier, err := webhooks.NewWebhook(h.signingSecret)
	must(h.t, err)
	must(h.t, verifier.Verify(last.body, last.header))
}

func (h *history) requirePermitsHold() {
	h.t.Helper()
	h.requireRefusal(h.void.redemption(), http.StatusConflict, "permit_expired")
	h.requireRefusal(h.redeemed.redemption(), http.StatusConflict, "permit_spent")
	h.requireRefusal(post(shopKey, h.redeemed.proposal.path("/permits"), "{}"), http.StatusConflict, "permit_outstanding")
	for _, p := range h.uncovered {
		h.requireRefusal(post(shopKey, p.path("/permits"), "{}"), http.StatusConflict, "no_authority")
	}
	if action := h.send(h.issued.redemption(), http.StatusOK); !bytes.Contains(action.Body, []byte(h.issued.proposal.payload)) {
		h.t.Errorf("a permit for %s is redeemed as %s", h.issued.proposal.payload, action)
	}
	for _, p := range []permit{h.issued, h.redeemed} {
		h.receipt(p, "succeeded")
		h.awaitStatus(p.proposal, "executed")
	}
}

func (h *history) requireRefusal(r caller.Request, status int, code string) {
	h.t.Helper()
	if reply := h.send(r, status); decode[struct{ Code string }](h.t, reply.Body).Code != code {
		h.t.Errorf("%s answers %s, want %s", r.Path, reply, code)
	}
}
