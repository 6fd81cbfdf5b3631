package host_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/examples/host"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/lossy"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// The duties that every example host keeps are tested in the parent directory.

func TestMain(m *testing.M) { pgtest.Main(m) }

type shop struct {
	*governtest.Env
	host    *host.Host
	page    string
	network *lossy.Proxy
}

func start(t *testing.T) *shop {
	t.Helper()
	const key = "the-key-of-the-example-host"
	s := &shop{Env: governtest.New(t)}
	s.network = lossy.Start(t, s.URL)
	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	s.page = "http://" + server.Listener.Addr().String()

	var err error
	s.host, err = host.New(host.Config{
		GovernURL: s.network.URL, Key: key, SigningSecret: s.ImportExample(s.page, key),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	s.Must(err)
	t.Cleanup(s.host.Close)
	server.Config.Handler = s.host
	server.Start()
	return s
}

func (s *shop) grant() {
	s.CLI("grant", "create", "--host", governtest.ExampleHost, "--kinds", "refund_order")
}

func (s *shop) waitForPage(text string) {
	s.T.Helper()
	governtest.Eventually(s.T, "the page to say "+text, func() bool { return strings.Contains(s.Get("", s.page).Body, text) })
}

func TestADemonstration(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.grant()
	s.host.FailFirstAttempt("refund-order-1")
	id := s.Deliver(examples.Proposal(1))
	s.Must(host.Accept(t.Context(), s.page, id))
	s.WaitForStatus(id, client.StatusExecuted)

	if attempts := s.Trace(id).Attempts; len(attempts) != 2 || attempts[0].StatusCode != http.StatusServiceUnavailable {
		t.Errorf("got the attempts %+v, want a 503 and a delivery", attempts)
	}
	if err := host.Accept(t.Context(), s.page, "unknown"); err == nil {
		t.Error("accepted a proposal that was never delivered")
	}
}

func TestAnAcceptanceCanBeTriedAgainOnceThereIsAuthority(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Deliver(examples.Proposal(1))
	s.Must(host.Accept(t.Context(), s.page, id))
	s.waitForPage("no_authority")
	s.Post("", s.page+"/reviews/"+id+"/dismiss", "").Want(http.StatusConflict)

	s.grant()
	s.Must(host.Accept(t.Context(), s.page, id))
	s.WaitForStatus(id, client.StatusExecuted)
}

func TestCallbacksOutlastTheClientsRetries(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.grant()
	longOutage := lossy.Answer(http.StatusServiceUnavailable, "", "Retry-After", "3600")
	s.network.Plan("lifecycle", longOutage)
	s.network.Plan("receipts", longOutage)
	id := s.Deliver(examples.Proposal(1))
	s.Must(host.Accept(t.Context(), s.page, id))
	s.WaitForStatus(id, client.StatusExecuted)
	s.waitForPage("Paid back 2400.00 TWD on order 1.")
}

func TestAWithdrawalClosesItsReview(t *testing.T) {
	t.Parallel()
	s := start(t)
	governtest.Eventually(t, "the host to follow the feed", func() bool { return s.network.Seen("lifecycle-events") > 1 })
	id := s.Deliver(examples.Proposal(1))
	s.Post(s.AgentKey, "/api/action-proposals/"+id+"/withdraw", "").Want(http.StatusOK)
	s.waitForPage("It was withdrawn")
	s.Post("", s.page+"/reviews/"+id+"/accept", "").Want(http.StatusConflict)
}

func TestEventAdvisor(t *testing.T) {
	t.Parallel()
	s := start(t)
	agent, err := client.New(s.URL, s.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"event_advisor"}}))
	s.Must(err)
	for _, tt := range []struct {
		input any
		want  string
	}{
		{map[string]string{"event_state": "cancelled"}, `"suggested_kind":"refund_order"`},
		{map[string]string{"event_state": "postponed"}, `{"advice":"The tickets hold`},
		{map[string]string{"event_state": "scheduled"}, "no refund is due"},
		{[]int{1}, "Give event_state as"},
	} {
		result, err := agent.CallTool(t.Context(), client.ToolCall{Profile: "operations_assistant", Tool: "event_advisor", Version: "1", Input: tt.input})
		s.Must(err)
		if !strings.Contains(string(result.Output), tt.want) {
			t.Errorf("%v: got %s, want %s", tt.input, result.Output, tt.want)
		}
	}
}
