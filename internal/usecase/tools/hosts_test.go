package tools_test

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop is an installation with one host, and an agent that may call its tool.
type shop struct {
	*governtest.Env
	host *governtest.Host
}

func newShop(t *testing.T, settings ...string) shop {
	env := governtest.New(t, settings...)
	env.AgentKey = env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}})
	return shop{env, env.Host("shop", nil)}
}

func (s shop) call() governtest.Response {
	return s.Post(s.AgentKey, "/api/bot-profiles/shop/tools/advisor", `{"input":{}}`)
}

func (s shop) say(body string) {
	s.host.Answer(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

func (s shop) rotateTo(key string) error {
	_, err := s.App.Registry.RotateSinkKey(s.T.Context(), s.Operator, "shop", "key", key, time.Hour)
	return err
}

func TestEveryKeyOfAHostIsWithheld(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	current, spare := secret.NewToken("new_"), secret.NewToken("spare_")
	s.Must(s.rotateTo(current))
	// The keys that follow are newer than the caches.
	s.call().Want(http.StatusOK)
	s.WaitForStatus(s.host.Propose(), client.StatusDelivered)
	_, err := s.App.Registry.AddCredential(t.Context(), s.Operator, "shop", spare)
	s.Must(err)
	made := s.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop"})

	for name, key := range map[string]string{"in its overlap": s.host.Key, "current": current, "a tool's": spare, "made by Govern": made} {
		s.say(`{"host_ref":"` + key + `"}`)
		if reply := s.call(); reply.Status != http.StatusBadGateway || strings.Contains(reply.Body, key) {
			t.Errorf("a key that is %s: the agent got %s", name, reply.Body)
		}
		id := s.host.Propose()
		s.WaitForStatus(id, client.StatusDelivered)
		s.host.Report(id, "accepted", fmt.Sprintf(`"host_ref":%q,"reason":%[1]q,"actor":%[1]q,"headers":[%[1]q]`, key)).Want(http.StatusOK)
		s.Post(s.host.Key, "/api/action-proposals/"+id+"/receipts",
			`{"outcome":"succeeded","idempotency_key":"done","evidence":{"sent":"Bearer `+key+`"}}`).Want(http.StatusCreated)

		trace := s.Get(s.AgentKey, "/api/action-proposals/"+id+"/trace").Want(http.StatusOK).Body
		if tables := s.TablesHolding(key); tables != nil || strings.Contains(trace+s.Log(), key) || !strings.Contains(trace, `"Bearer [redacted]"`) {
			t.Errorf("a key that is %s is in the tables %v, the log, or the trace %s", name, tables, trace)
		}
	}
}

func TestAKeyThatComesDuringACallIsWithheld(t *testing.T) {
	t.Parallel()
	s, next := newShop(t), secret.NewToken("new_")
	s.host.Answer(func(w http.ResponseWriter, _ *http.Request) {
		if err := s.rotateTo(next); err != nil {
			t.Error(err)
		}
		fmt.Fprintf(w, "%q", next)
	})
	s.call().WantProblem(http.StatusBadGateway, "tool_failed")
}

func TestOrdinaryRepliesAreRead(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	wantOutput := func(output string) {
		t.Helper()
		if body := s.call().Want(http.StatusOK).Body; !strings.HasSuffix(body, `"output":`+output+`}`) {
			t.Errorf("got %s, want the output %s", body, output)
		}
	}
	s.host.Answer(governtest.Answering(http.StatusNoContent))
	wantOutput("null")
	for body, output := range map[string]string{"": "null", "\r\n": "null", "null": "null", "\ufeff[1.0]": "[1.0]"} {
		s.say(body)
		wantOutput(output)
	}

	s.host.Answer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		fmt.Fprint(zipped, `{"host_ref":"r-1"}`)
	})
	wantOutput(`{"host_ref":"r-1"}`)
	if got := s.WaitForStatus(s.host.Propose(), client.StatusDelivered).HostRef; got != "r-1" {
		t.Errorf("the host_ref is %q", got)
	}
}

func TestAHostThatClosesReusedConnectionsFailsNoCall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var used sync.Map
	s.host.Answer(func(w http.ResponseWriter, r *http.Request) {
		if _, reused := used.LoadOrStore(r.RemoteAddr, true); reused {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "{}")
	})
	for range 3 {
		s.call().Want(http.StatusOK)
	}
	if got := len(s.host.Requests()); got != 3 {
		t.Errorf("3 calls made %d requests", got)
	}
	for range 3 {
		if got := s.WaitForStatus(s.host.Propose(), client.StatusDelivered).Delivery.Attempts; got != 1 {
			t.Errorf("a delivery took %d attempts", got)
		}
	}
}

func TestDeliveriesAndCallsUseTheEgressProxy(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"host_ref":%q}`, r.RequestURI) }))
	t.Cleanup(proxy.Close)
	s := newShop(t, "GOVERN_EGRESS_PROXY="+proxy.URL)
	output, hostRef := s.call().Want(http.StatusOK).Body, s.WaitForStatus(s.host.Propose(), client.StatusDelivered).HostRef
	if !strings.Contains(output, s.host.URL+"/advisor") || hostRef != s.host.URL+"/sink" || len(s.host.Requests()) != 0 {
		t.Errorf("got %s and %q, and the host had %d requests that passed no proxy", output, hostRef, len(s.host.Requests()))
	}
}
