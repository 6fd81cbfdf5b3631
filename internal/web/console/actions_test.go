package console_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// act sends a form, and returns the page that it leads to.
func (v visitor) act(path string, form url.Values) string {
	v.env.T.Helper()
	reply := v.post(path, form).Want(http.StatusSeeOther)
	notice := cookieOf(reply)
	v.cookie += "; " + notice.Name + "=" + notice.Value
	return v.page(reply.Header.Get("Location"))
}

func TestRedeliverAndWithdraw(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	id := env.Deliver([]byte(host.ProposalBody()))
	path := "/console/proposals/" + id

	wantText(t, admin.act(path+"/redeliver", nil), "Queued for delivery")
	governtest.Eventually(t, "a second delivery", func() bool { return len(host.Requests()) == 2 })

	wantText(t, admin.act(path+"/withdraw", nil), "Withdrawn.", "expired", "Timeline", "withdrawn")
	env.WaitForStatus(id, client.StatusExpired)
	wantText(t, admin.page("/console/audit"), "proposal.withdraw", id, "proposal.redeliver", id)

	// From a page that was opened before the withdrawal.
	wantText(t, admin.post(path+"/redeliver", nil).Want(http.StatusConflict).Body, "Nothing was changed", "already expired")
}

func TestOnlyActionsThatCanWorkAreOffered(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	accepted, withdrawn := host.Propose(), host.Propose()
	host.Report(accepted, "accepted").Want(http.StatusOK)
	env.Post(env.AgentKey, "/api/action-proposals/"+withdrawn+"/withdraw", "").Want(http.StatusOK)
	for _, c := range []struct {
		name, id            string
		redeliver, withdraw bool
	}{
		{"undecided", host.Propose(), true, true},
		{"only its host expires it", env.Host("strict", nil, `{"expiry_writer":"host"}`).Propose(), true, false},
		{"accepted", accepted, false, false},
		{"withdrawn", withdrawn, false, false},
	} {
		page := admin.page("/console/proposals/" + c.id)
		if redeliver, withdraw := strings.Contains(page, "/redeliver"), strings.Contains(page, "/withdraw"); redeliver != c.redeliver || withdraw != c.withdraw {
			t.Errorf("%s: offers to redeliver %t, to withdraw %t", c.name, redeliver, withdraw)
		}
		admin.post("/console/proposals/"+c.id+"/accept", nil).Want(http.StatusNotFound)
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, admin := env.Host("shop", nil), signIn(env, env.AdminKey)
	id := host.Propose()
	path := "/console/discrepancies/" + contradict(env, host, id) + "/resolve"
	note := func(text string) url.Values { return url.Values{"note": {text}, "next": {"/console/discrepancies"}} }
	wantText(t, admin.page("/console/discrepancies"), "both accepted and rejected", "Refund an order", "conflicting_decisions", "shop")

	wantText(t, admin.post(path, note(" ")).Want(http.StatusUnprocessableEntity).Body, "note is required")
	wantText(t, admin.post(path, note(strings.Repeat("x", 65<<10))).Want(http.StatusRequestEntityTooLarge).Body, "larger than 64 KiB")

	longest := "以拒絕為準" + strings.Repeat("𠮷", 4091)
	wantText(t, admin.act(path, note(longest)), "Resolved.", "Nothing to look at")
	wantText(t, admin.act(path, note("A second opinion.")), "your note was not kept")
	wantText(t, admin.page("/console/proposals/"+id), "rejected", "Discrepancy resolved", "以拒絕為準")
}

func TestTheOverviewsCommandMendsAWrongKey(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	const expected = "the-key-that-the-host-expects"
	host := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+expected {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	id, admin := host.Propose(), signIn(env, env.AdminKey)
	advised := regexp.MustCompile(`class="command">govern (host [^<]+)`)
	var command []string
	governtest.Eventually(t, "a command for the host", func() bool {
		command = advised.FindStringSubmatch(admin.page("/console"))
		return command != nil
	})
	if out := env.CLIWith("", []string{"NEW_KEY=" + expected}, strings.Fields(command[1])...); out.Code != 0 {
		t.Fatalf("govern %s: %s", command[1], out.Stderr)
	}
	env.WaitForStatus(id, client.StatusDelivered)
}
