package permits_test

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	// Before the command line is parsed, which may therefore choose others.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.steps": "60"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

// shop is a host that requires permits, and the API that it talks to.
type shop struct {
	*governtest.Env
	host *governtest.Host
	api  string
}

func newShop(t *testing.T) shop {
	env := governtest.NewWithoutWorker(t)
	s := shop{env, env.Host("shop", nil), env.URL}
	_, err := env.App.Registry.RequirePermits(t.Context(), env.Operator, "shop", true, []string{"add_note"})
	env.Must(err)
	return s
}

// via returns the same shop, talking to another API.
func (s shop) via(api string) shop {
	s.api = api
	return s
}

type issued struct {
	ID, Credential string
	GrantID        string `json:"grant_id"`
}

// grant creates one for refunds, unless the fields name other kinds.
func (s shop) grant(fields ...string) (id string) {
	s.T.Helper()
	body := strings.Join(append(fields, `"host":"shop"`), ",")
	if !strings.Contains(body, `"kinds"`) {
		body += `,"kinds":["refund_order"]`
	}
	return governtest.Decode[issued](s.Post(s.AdminKey, "/api/authority-grants", "{"+body+"}").Want(http.StatusCreated)).ID
}

func (s shop) used(grantID string) int {
	s.T.Helper()
	return s.Count(`SELECT used FROM grants WHERE id = $1`, grantID)
}

func (s shop) revoke(grantID string) governtest.Response {
	return s.Post(s.AdminKey, "/api/authority-grants/"+grantID+"/revoke", "")
}

func (s shop) accepted(fields ...string) (id string) {
	s.T.Helper()
	id = s.host.Propose(fields...)
	s.host.Report(id, "accepted").Want(http.StatusOK)
	return id
}

func (s shop) ask(id string) governtest.Response {
	return s.Post(s.host.Key, s.api+"/api/action-proposals/"+id+"/permits", "")
}

func (s shop) permit(id string) issued {
	s.T.Helper()
	return governtest.Decode[issued](s.ask(id).Want(http.StatusCreated))
}

func (s shop) redeem(credential string) governtest.Response {
	return s.Post(s.host.Key, s.api+"/api/execution-permits/redeem", fmt.Sprintf(`{"credential":%q}`, credential))
}

// receiptBody has a key of its own, and names the permit unless that is empty.
func receiptBody(outcome, permitID string, fields ...string) string {
	fields = append(fields, fmt.Sprintf(`"idempotency_key":%q,"outcome":%q`, rand.Text(), outcome))
	if permitID != "" {
		fields = append(fields, fmt.Sprintf(`"permit_id":%q`, permitID))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (s shop) receipt(id, body string) governtest.Response {
	return s.Post(s.host.Key, s.api+"/api/action-proposals/"+id+"/receipts", body)
}

// expire and lapse move a deadline into the past. No worker has noticed yet.
func (s shop) expire(id string) {
	s.T.Helper()
	s.backdate(id, `UPDATE proposals SET expires_at = now() - interval '1 minute' WHERE id = $1`)
}

func (s shop) lapse(id string) {
	s.T.Helper()
	s.backdate(id, `UPDATE permits SET expires_at = now() - interval '1 minute' WHERE proposal_id = $1`)
}

func (s shop) backdate(id, update string) {
	s.T.Helper()
	s.Exec(`WITH moved AS (`+update+`) UPDATE proposal_states SET due_at = now() - interval '1 minute' WHERE proposal_id = $1`, id)
}

// verdict is a refusal's code, or else the status.
func verdict(reply governtest.Response) string {
	var problem governtest.Problem
	if json.Unmarshal([]byte(reply.Body), &problem) != nil || problem.Code == "" {
		return strconv.Itoa(reply.Status)
	}
	return problem.Code
}
