//go:build upgrade

package upgrade_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tonetify/govern/test/system/caller"
)

// Each host has one profile, of the same name.
const (
	shop  = "shop"  // needs permits, has a tool, and has had its key rotated
	depot = "depot" // is down

	oldShopKey = "the-shop's-key-before-rotation"
	shopKey    = "the-shop's-key-after-rotation"
	depotKey   = "the-only-key-of-the-depot"
)

// payload has key order, digits and an escape that a careless move would rewrite.
const payload = `{"answer":%d,"amount":1280.10,"charge":9007199254740993,"note":"退款\u0000"}`

// history is an installation that has been used, and what its users remember of that.
type history struct {
	*installation
	host                           *host
	adminKey, agentKey, revokedKey string
	signingSecret                  string

	proposals []proposal
	// backlog are the proposals that still wait for delivery.
	backlog []proposal
	// reports are the facts and receipts that the shop sent.
	reports []caller.Request
	// executed has a permit that failed and one that succeeded. The other three states follow.
	executed               proposal
	issued, redeemed, void permit
	// uncovered are accepted proposals whose grants are used up, revoked and expired.
	uncovered []proposal
	// bookmarks are where two readers of the feed have stopped.
	bookmarks []bookmark
}

type proposal struct {
	id, host, payload string
	create            caller.Request
}

func (p proposal) path(route string) string { return "action-proposals/" + p.id + route }

type permit struct {
	ID, Credential string
	proposal       proposal
}

func (p permit) redemption() caller.Request {
	return post(shopKey, "execution-permits/redeem", `{"credential": %q}`, p.Credential)
}

// fill installs a release, and makes one of everything through its programs alone. It leaves the API running.
func fill(t *testing.T, release version, l layout) *history {
	t.Helper()
	h := &history{installation: install(t, release, l), host: startHost(t)}
	h.register()
	h.startAPI()

	h.startWorker("GOVERN_RETENTION=100ms")
	h.fillPruned()
	h.stop(h.worker)
	h.bookmark()

	h.startWorker()
	h.fillBacklog()
	h.fillStatuses()
	h.fillPermits()
	h.fillDiscrepancies()
	h.send(h.toolCall("advisor"), http.StatusOK)
	h.send(h.toolCall("broken"), http.StatusBadGateway)
	await(t, h.depotIsDown)
	h.stop(h.worker)

	// No worker has seen this one.
	h.backlog = append(h.backlog, h.propose(shop, "refund", http.StatusOK, ""))
	h.bookmark()
	return h
}

func (h *history) register() {
	const registration = `{"kind": "host_runtime_registration", "host": %q, "bot_profile": {"id": %[1]q, "persona": "退款"}, "capabilities": {
		"action_proposal_sink": {"url": "%[2]s/sink", "api_key_env": "KEY"},
		"advisor": {"url": "%[2]s/advisor", "version": "1", "api_key_env": "KEY"},
		"broken": {"url": "%[2]s/nowhere", "api_key_env": "KEY"}}}`
	for name, key := range map[string]string{shop: oldShopKey, depot: depotKey} {
		h.governWith([]string{"KEY=" + key}, fmt.Sprintf(registration, name, h.host.url), "import", "-", "--env", "KEY")
	}
	h.governWith([]string{"KEY=" + shopKey}, "", "host", "rotate-key", shop, "--env", "KEY", "--overlap", "24h")
	h.govern("host", "require-permits", shop, "--except", "note")
	h.signingSecret = h.govern("host", "signing-secret", shop)

	h.govern("workspace", "create", "staging")
	h.govern("key", "create", "--role", "agent", "--workspace", "staging")
	h.adminKey = h.govern("key", "create", "--role", "admin")
	h.agentKey = h.govern("key", "create", "--role", "agent", "--tools", "advisor,broken")
	revoked := decode[struct{ ID, Key string }](h.t, []byte(h.govern("key", "create", "--role", "admin", "--json")))
	h.govern("key", "revoke", revoked.ID)
	h.revokedKey = revoked.Key
}

func (h *history) fillPruned() {
	executed, rejected := h.accepted("note"), h.delivered("note")
	h.report(executed, "executed", "host")
	h.report(rejected, "rejected", "surface")
	for _, p := range []proposal{executed, rejected} {
		h.awaitProposal(p, "pruned", func(s state) bool { return len(s.Payload) == 0 })
	}
}

func (h *history) fillBacklog() {
	for range 8 {
		h.backlog = append(h.backlog, h.propose(depot, "refund", http.StatusServiceUnavailable, ""))
	}
	for range 3 {
		h.backlog = append(h.backlog, h.propose(shop, "refund", http.StatusInternalServerError, ""))
	}
	for _, p := range h.backlog[8:] {
		h.awaitProposal(p, "retried", func(s state) bool { return s.Delivery.Attempts >= 2 })
	}
}

// fillStatuses adds those that the backlog and the permits do not.
func (h *history) fillStatuses() {
	givenUp := h.propose(shop, "refund", http.StatusInternalServerError, "")
	h.governWith([]string{"GOVERN_RETRY_WINDOW=1s"}, "", "proposals", "redeliver", givenUp.id)
	lapsed := h.propose(shop, "refund", http.StatusOK, `"expires_in": 1,`)
	h.delivered("refund")
	h.report(h.delivered("refund"), "rejected", "surface")
	h.send(post(h.agentKey, h.delivered("refund").path("/withdraw"), "{}"), http.StatusOK)
	h.awaitStatus(givenUp, "failed")
	h.awaitStatus(lapsed, "expired")
}

func (h *history) fillPermits() {
	grant := func(kind string, flags ...string) string {
		made := h.govern(append([]string{"grant", "create", "--json", "--host", shop, "--kinds", kind}, flags...)...)
		return decode[struct{ ID string }](h.t, []byte(made)).ID
	}
	grant("late", "--expires-in", "1s")
	grant("refund", "--max-permits", "100")
	grant("rare", "--max-permits", "1")
	h.govern("grant", "revoke", grant("banned"))

	h.void = h.permit(h.accepted("refund"))
	h.issued = h.permit(h.void.proposal)
	h.redeemed = h.spentPermit(h.accepted("rare"))
	h.executed = h.accepted("refund")
	h.receipt(h.spentPermit(h.executed), "failed")
	h.receipt(h.spentPermit(h.executed), "succeeded")
	h.uncovered = []proposal{h.accepted("rare"), h.accepted("banned"), h.accepted("late")}
}

// fillDiscrepancies leaves one open and one resolved.
func (h *history) fillDiscrepancies() {
	h.report(h.accepted("refund"), "rejected", "surface")
	h.report(h.accepted("refund"), "executed", "host")
	open := decode[struct{ Data []struct{ ID string } }](h.t, h.send(get(h.adminKey, "discrepancies"), http.StatusOK).Body).Data
	if len(open) != 2 {
		h.t.Fatalf("%d discrepancies are open, want 2", len(open))
	}
	h.govern("discrepancies", "resolve", open[0].ID, "--note", "Reversed by hand")
}

// propose makes a proposal that the sink will answer with that status. Fields are any further ones, each with its comma.
func (h *history) propose(host, kind string, answer int, fields string) proposal {
	h.t.Helper()
	p := proposal{host: host, payload: fmt.Sprintf(payload, answer)}
	p.create = post(h.agentKey, "action-proposals", `{%s "bot_profile_id": %q, "kind": %q, "idempotency_key": "order-%d",
		"display": {"title": "Order %[4]d"}, "payload": %s, "metadata": {"run": 7.0},
		"runtime_context": {"host_context": {"organization_slug": "harbour"}}}`, fields, host, kind, len(h.proposals), p.payload)
	p.id = decode[struct{ ID string }](h.t, h.send(p.create, http.StatusCreated).Body).ID
	h.proposals = append(h.proposals, p)
	return p
}

func (h *history) delivered(kind string) proposal {
	h.t.Helper()
	p := h.propose(shop, kind, http.StatusOK, "")
	h.awaitStatus(p, "delivered")
	return p
}

func (h *history) accepted(kind string) proposal {
	h.t.Helper()
	p := h.delivered(kind)
	h.report(p, "accepted", "surface")
	return p
}

// report uses the key that has been replaced, which works until its overlap ends.
func (h *history) report(p proposal, status, writer string) {
	h.t.Helper()
	fact := post(oldShopKey, p.path("/lifecycle"), `{"action_proposal_lifecycle": {"status": %q, "writer": %q, "idempotency_key": %[1]q,
		"actor": {"name": "美"}, "reason": "Checked", "occurred_at": "2026-12-01T09:30:00+08:00", "desk": 4}}`, status, writer)
	h.send(fact, http.StatusOK)
	h.reports = append(h.reports, fact)
}

func (h *history) permit(p proposal) permit {
	h.t.Helper()
	issued := decode[permit](h.t, h.send(post(shopKey, p.path("/permits"), "{}"), http.StatusCreated).Body)
	issued.proposal = p
	return issued
}

func (h *history) spentPermit(p proposal) permit {
	h.t.Helper()
	issued := h.permit(p)
	h.send(issued.redemption(), http.StatusOK)
	return issued
}

func (h *history) receipt(p permit, outcome string) {
	h.t.Helper()
	receipt := post(shopKey, p.proposal.path("/receipts"), `{"idempotency_key": %q, "permit_id": %[1]q, "outcome": %q, "evidence": {"fee": 0.10}}`, p.ID, outcome)
	h.send(receipt, http.StatusCreated)
	h.reports = append(h.reports, receipt)
}

func (h *history) toolCall(tool string) caller.Request {
	return post(h.agentKey, "bot-profiles/"+shop+"/tools/"+tool, `{"input": {"order": 1}}`)
}

// state is as much of a proposal as the tests wait for.
type state struct {
	Status   string
	Payload  map[string]json.RawMessage
	Delivery struct{ Attempts int }
}

func (h *history) awaitProposal(p proposal, want string, reached func(state) bool) {
	h.t.Helper()
	await(h.t, func() error {
		reply := h.send(get(h.agentKey, p.path("")), http.StatusOK)
		if !reached(decode[state](h.t, reply.Body)) {
			return fmt.Errorf("a proposal is not %s: %s", want, reply)
		}
		return nil
	})
}

func (h *history) awaitStatus(p proposal, status string) {
	h.t.Helper()
	h.awaitProposal(p, status, func(s state) bool { return s.Status == status })
}

func (h *history) depotIsDown() error {
	type hostStatus struct{ Name, Health string }
	hosts := decode[struct{ Hosts []hostStatus }](h.t, []byte(h.govern("status", "--json"))).Hosts
	if !slices.Contains(hosts, hostStatus{depot, "down"}) {
		return fmt.Errorf("%s's govern status has %v, want %s down", h.version, hosts, depot)
	}
	return nil
}
