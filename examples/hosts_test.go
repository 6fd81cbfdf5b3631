package examples_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/examples/host"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/lossy"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

const hostKey = "the-key-of-an-example-host"

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestPythonHost(t *testing.T) { //nolint:tparallel // The duties share one lossy network.
	t.Parallel()
	h := startHost(t, testtool.Need(t, "python3"), "python/host.py")
	h.keepsItsDuties(t)
	h.needsNoPermitUnlessRequired(t)
}

func TestJavaScriptHost(t *testing.T) { //nolint:tparallel // The duties share one lossy network.
	t.Parallel()
	h := startHost(t, testtool.Need(t, "node", "nodejs"), "javascript/host.mjs")
	h.keepsItsDuties(t)
	h.needsNoPermitUnlessRequired(t)
}

func TestGoHost(t *testing.T) { //nolint:tparallel // The duties share one lossy network.
	t.Parallel()
	program := filepath.Join(t.TempDir(), "example-host")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./host/cmd/example-host").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	startHost(t, program).keepsItsDuties(t)
}

// A process is a running example host, which reaches its Govern through a lossy network.
type process struct {
	env                *governtest.Env
	network            *lossy.Proxy
	url, signingSecret string
}

func startHost(t *testing.T, program string, args ...string) *process {
	t.Helper()
	env := governtest.New(t)
	// The host needs its signing secret to start, and only then has a port to register.
	h := &process{env: env, network: lossy.Start(t, env.URL), signingSecret: env.ImportExample(examples.HostURL, hostKey)}

	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "HOST_ADDR=127.0.0.1:0", "GOVERN_URL="+h.network.URL,
		"HOST_TONETIFY_API_KEY="+hostKey+"\n", "HOST_SIGNING_SECRET="+h.signingSecret)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	env.Must(err)
	env.Must(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of t.Context has killed it.
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "listening on %s\n", &h.url)
	env.Must(err)

	env.ImportExample(h.url, hostKey)
	env.CLI("host", "require-permits", governtest.ExampleHost)
	env.CLI("grant", "create", "--host", governtest.ExampleHost, "--kinds", "refund_order")
	return h
}

// with returns the process for use in a subtest.
func (h *process) with(t *testing.T) *process {
	env, sub := *h.env, *h
	env.T, sub.env = t, &env
	return &sub
}

func (h *process) press(id, button string, headers ...string) governtest.Response {
	return h.env.Post("", h.url+"/reviews/"+id+"/"+button, "", headers...)
}

// waitFor waits until a proposal's record reads as want.
func (h *process) waitFor(id, want string) client.Trace {
	h.env.T.Helper()
	var trace client.Trace
	var last string
	governtest.Eventually(h.env.T, want, func() bool {
		trace = h.env.Trace(id)
		if got := summary(trace); got != last {
			h.env.T.Log(got)
			last = got
		}
		return last == want
	})
	return trace
}

func summary(trace client.Trace) string {
	var facts, permits, receipts []string
	for _, fact := range trace.Facts {
		facts = append(facts, string(fact.Status))
	}
	for _, permit := range trace.Permits {
		permits = append(permits, permit.State)
	}
	for _, receipt := range trace.Receipts {
		receipts = append(receipts, string(receipt.Outcome))
	}
	return fmt.Sprintf("facts %v permits %v receipts %v open %v", facts, permits, receipts, trace.Proposal.Discrepancies)
}

func proposalWith(order int64, old, replacement string) []byte {
	return []byte(strings.ReplaceAll(string(examples.Proposal(order)), old, replacement))
}

const (
	executed        = "facts [proposed delivered accepted executed] permits [succeeded] receipts [succeeded] open []"
	failedToExecute = "facts [proposed delivered accepted] permits [failed] receipts [failed] open []"
)

func (h *process) keepsItsDuties(t *testing.T) {
	t.Helper()
	for _, duty := range []struct {
		name string
		test func(*process, *testing.T)
	}{
		{"passes the sink check", (*process).passesTheSinkCheck},
		{"completes the Golden Loop", (*process).completesTheGoldenLoop},
		{"dismisses", (*process).dismisses},
		{"revalidates", (*process).revalidates},
		{"survives lost replies", (*process).survivesLostReplies},
		{"leaves a withdrawn proposal alone", (*process).leavesAWithdrawnProposalAlone},
		{"guards its page", (*process).guardsItsPage},
	} {
		t.Run(duty.name, func(t *testing.T) { duty.test(h.with(t), t) })
	}
}

func (h *process) passesTheSinkCheck(t *testing.T) {
	out := h.env.CLIWith("", []string{"KEY=" + hostKey, "SECRET=" + h.signingSecret},
		"sink", "check", h.url+host.SinkPath, "--env", "KEY", "--signing-secret-env", "SECRET")
	if out.Code != 0 || !strings.Contains(out.Stdout, " 0 failed, 0 skipped") {
		t.Errorf("%+v", out)
	}
}

func (h *process) completesTheGoldenLoop(t *testing.T) {
	id := h.env.Deliver(examples.Proposal(9007199254740993))
	h.press(id, "accept").Want(http.StatusSeeOther)
	h.press(id, "accept").Want(http.StatusConflict)
	trace := h.waitFor(id, executed)

	if evidence := string(trace.Receipts[0].Evidence); !strings.Contains(evidence, `"2400.00 TWD on order 9007199254740993"`) {
		t.Errorf("the evidence is %s", evidence)
	}
	if trace.Proposal.HostRef != "review-"+id {
		t.Errorf("the host_ref is %q", trace.Proposal.HostRef)
	}
}

func (h *process) dismisses(*testing.T) {
	id := h.env.Deliver(examples.Proposal(2))
	h.press(id, "dismiss").Want(http.StatusSeeOther)
	h.press(id, "accept").Want(http.StatusConflict)
	h.waitFor(id, "facts [proposed delivered rejected] permits [] receipts [] open []")
}

func (h *process) revalidates(*testing.T) {
	for _, step := range []struct {
		proposal []byte
		want     string
	}{
		{examples.Proposal(3), executed},
		{proposalWith(3, "refund-order", "the-same-order"), failedToExecute},
		{proposalWith(3, "harbour-tickets", "another-tenant"), executed},
		{proposalWith(4, "2400.00", "5000.01"), failedToExecute},
		{proposalWith(5, "2400.00", "-1"), failedToExecute},
		{proposalWith(6, "2400.00", "1e400"), failedToExecute},
		{proposalWith(7, "TWD", "USD"), failedToExecute},
	} {
		id := h.env.Deliver(step.proposal)
		h.press(id, "accept")
		h.waitFor(id, step.want)
	}
}

func (h *process) survivesLostReplies(*testing.T) {
	h.network.Plan("lifecycle", lossy.Answer(http.StatusUnauthorized, `{"code":"unauthenticated"}`), lossy.LoseReply)
	h.network.Plan("permits", lossy.LoseReply)
	h.network.Plan("redeem", lossy.LoseReply)
	h.network.Plan("receipts", lossy.LoseReply, lossy.Pass, lossy.Answer(http.StatusBadGateway, "<html>"))
	id := h.env.Deliver(examples.Proposal(8))
	h.press(id, "accept")
	h.waitFor(id, "facts [proposed delivered accepted executed] permits [void failed succeeded] receipts [failed succeeded] open []")
}

func (h *process) leavesAWithdrawnProposalAlone(t *testing.T) {
	id := h.env.Deliver(examples.Proposal(9))
	h.network.Plan("lifecycle", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		h.env.Post(h.env.AgentKey, "/api/action-proposals/"+id+"/withdraw", "")
		server.ServeHTTP(w, r)
	})
	asked := h.network.Seen("permits")
	h.press(id, "accept")
	h.waitFor(id, "facts [proposed delivered expired accepted] permits [] receipts [] open [accepted_despite_expiry]")
	if h.network.Seen("permits") != asked {
		t.Error("the host went on to ask for a permit")
	}
}

func (h *process) guardsItsPage(t *testing.T) {
	id := h.env.Deliver(proposalWith(10, "Refund order", "<script>退款"))
	page := h.env.Get("", h.url).Want(http.StatusOK).Body
	if strings.Contains(page, "<script>") || !strings.Contains(page, "退款 10") {
		t.Errorf("the title is missing, or not escaped: %.2000s", page)
	}
	h.press(id, "accept", "Sec-Fetch-Site: cross-site").Want(http.StatusForbidden)
	h.press(id, "accept", "Sec-Fetch-Site: same-origin").Want(http.StatusSeeOther)
	h.waitFor(id, executed)
}

func (h *process) needsNoPermitUnlessRequired(t *testing.T) {
	t.Helper()
	h.env.CLI("host", "require-permits", governtest.ExampleHost, "--off")
	id := h.env.Deliver(examples.Proposal(11))
	h.press(id, "accept")
	h.waitFor(id, "facts [proposed delivered accepted executed] permits [] receipts [succeeded] open []")
}
