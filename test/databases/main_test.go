// Package databases_test runs Govern on the databases that people have: shared with other
// applications, behind standbys and poolers, restored, short of room, and with their own idea of the time.
package databases_test

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const proposals = "/api/action-proposals"

func newServer(t *testing.T) *pgtest.Server {
	t.Helper()
	return pgtest.NewServer(t, localpg.Options{})
}

// runLoop takes a proposal from its creation to its execution under a permit. It needs a worker.
func runLoop(env *governtest.Env, host *governtest.Host) {
	env.T.Helper()
	id := host.Propose()
	env.Get(env.AgentKey, proposals+"/"+id+"?wait=45&while=proposed").Want(http.StatusOK)
	env.WaitForStatus(id, client.StatusDelivered)
	grant(env, host)
	host.Report(id, "accepted").Want(http.StatusOK)
	permit := governtest.Decode[struct{ ID, Credential string }](askForPermit(env, host, id).Want(http.StatusCreated))
	env.Post(host.Key, "/api/execution-permits/redeem", `{"credential":"`+permit.Credential+`"}`).Want(http.StatusOK)
	env.Post(host.Key, proposals+"/"+id+"/receipts", `{"idempotency_key":"r","outcome":"succeeded","permit_id":"`+permit.ID+`"}`).Want(http.StatusCreated)
	(&reader{env: env}).until(id, client.StatusExecuted)
}

func grant(env *governtest.Env, host *governtest.Host) (id string) {
	env.T.Helper()
	return idIn(env.Post(env.AdminKey, "/api/authority-grants", `{"host":"`+host.Name+`","kinds":["refund_order"]}`).Want(http.StatusCreated))
}

func askForPermit(env *governtest.Env, host *governtest.Host, id string) governtest.Response {
	env.T.Helper()
	return env.Post(host.Key, proposals+"/"+id+"/permits", "")
}

func idIn(reply governtest.Response) string {
	reply.T.Helper()
	return governtest.Decode[struct{ ID string }](reply).ID
}

// reader follows the feed, at the first API unless it is given another.
type reader struct {
	env         *governtest.Env
	api, cursor string
}

func (r *reader) ask() governtest.Response {
	return r.env.Get(r.env.AgentKey, r.api+"/api/lifecycle-events?cursor="+r.cursor)
}

// until reads up to a fact, and returns the proposal of each event on the way.
func (r *reader) until(id string, status client.Status) (ids []string) {
	r.env.T.Helper()
	governtest.Eventually(r.env.T, "the fact "+string(status)+" in the feed", func() bool {
		page := governtest.Decode[struct {
			Data []client.Event
			Next string `json:"next_cursor"`
		}](r.ask().Want(http.StatusOK))
		r.cursor = page.Next
		for _, event := range page.Data {
			ids = append(ids, event.ProposalID)
		}
		return slices.ContainsFunc(page.Data, func(e client.Event) bool { return e.ProposalID == id && e.Status == status })
	})
	return ids
}

// wantSaid fails the test unless a command ended with the code, and printed each of the texts. Runs of spaces count as one.
func wantSaid(t *testing.T, out governtest.Output, code int, texts ...string) {
	t.Helper()
	said := strings.Join(strings.Fields(out.Stdout+out.Stderr), " ")
	if out.Code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		t.Errorf("it ended with %d, want %d and %q:\n%s%s", out.Code, code, texts, out.Stdout, out.Stderr)
	}
}

// awaitReadiness waits until /readyz says the text, with the status that goes with it.
func awaitReadiness(env *governtest.Env, api, text string) {
	env.T.Helper()
	governtest.Eventually(env.T, "/readyz to say "+text, func() bool {
		reply := env.Get("", api+"/readyz")
		return strings.Contains(reply.Body, text) && (reply.Status == http.StatusOK) == (text == ready)
	})
}

const ready = `"ready"`

func awaitWorkers(env *governtest.Env, n int) {
	env.T.Helper()
	governtest.Eventually(env.T, "the workers to be present", func() bool {
		workers, err := env.App.DB.Workers(env.T.Context())
		return err == nil && len(workers) == n
	})
}

// ownedDatabase makes a role with no privilege but a database of its own, and returns its URL.
func ownedDatabase(t *testing.T, server *pgtest.Server, roleOptions string) string {
	t.Helper()
	pgtest.Exec(t, server.URL, `CREATE ROLE owner LOGIN PASSWORD 'secret' `+roleOptions, `CREATE DATABASE owned OWNER owner`)
	return "postgres://owner:secret@" + pgtest.Address(server.URL) + "/owned?sslmode=disable"
}

func parse(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func awaitListener(t *testing.T, address string) {
	t.Helper()
	governtest.Eventually(t, "something to listen at "+address, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}
