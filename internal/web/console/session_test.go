package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func wantSignIn(reply governtest.Response) {
	reply.T.Helper()
	if to := reply.Want(http.StatusSeeOther).Header.Get("Location"); !strings.HasPrefix(to, "/console/sign-in") {
		reply.T.Fatalf("was sent to %q, want the sign-in", to)
	}
}

// actionPaths returns every action, on records that it would change.
func actionPaths(env *governtest.Env, host *governtest.Host) (undecided string, paths []string) {
	undecided = host.Propose()
	return undecided, []string{
		"/console/proposals/" + undecided + "/redeliver",
		"/console/proposals/" + undecided + "/withdraw",
		"/console/discrepancies/" + contradict(env, host, host.Propose()) + "/resolve",
	}
}

func wantNoActionTaken(env *governtest.Env, undecided string) {
	env.T.Helper()
	taken := env.Count(`SELECT count(*) FROM audit_log WHERE action LIKE 'proposal.%' OR action LIKE 'discrepancy.%'`)
	if status := env.Proposal(undecided).Status; taken != 0 || status != client.StatusProposed {
		env.T.Errorf("%d actions were taken, and the proposal is %s", taken, status)
	}
}

func TestAgentsAndHostsCannotSignIn(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	for key, want := range map[string]string{
		env.AgentKey: "role is agent", host.Key: "role is host", "gov_admin_unknown": "unknown, expired or revoked", " ": "unknown, expired or revoked",
	} {
		reply := visitor{env: env}.post("/console/sign-in", url.Values{"key": {key}}).Want(http.StatusForbidden)
		wantText(t, reply.Body, want)
		if reply.Header.Get("Set-Cookie") != "" || key != " " && strings.Contains(reply.Body, key) {
			t.Errorf("a refusal for %q set a cookie, or repeated the key", want)
		}
	}
	// A key in an address would reach proxies' logs.
	visitor{env: env}.post("/console/sign-in?key="+env.AdminKey, nil).Want(http.StatusForbidden)

	admin := signIn(env, " "+env.AdminKey+"\n")
	admin.page("/console/")
	id, actions := actionPaths(env, host)
	for _, cookie := range []string{"", "govern_session=nonsense", "govern_session=" + env.AdminKey, admin.cookie[:len(admin.cookie)-4]} {
		stranger := visitor{env, cookie}
		for _, path := range append([]string{"/console/proposals/" + id, "/console/proposals/" + id + "/trace.json"}, listPages...) {
			wantSignIn(stranger.get(path))
		}
		for _, path := range actions {
			wantSignIn(stranger.post(path, url.Values{"note": {"Checked."}}))
		}
	}
	wantNoActionTaken(env, id)
}

func TestTheCookie(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for header, secure := range map[string]bool{
		"Origin: " + env.URL:          false,
		"X-Forwarded-Proto: https":    true,
		"Origin: https://govern.test": true,
	} {
		cookie := cookieOf(visitor{env: env}.post("/console/sign-in", url.Values{"key": {env.AdminKey}}, header, "Sec-Fetch-Site: same-origin"))
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/console" || cookie.Secure != secure {
			t.Errorf("with %s: got %s", header, cookie)
		}
		env.Get(cookie.Value, "/api/action-proposals").Want(http.StatusUnauthorized)
	}
	if cookie := cookieOf(signIn(env, env.AdminKey).post("/console/sign-out", nil)); cookie.Name != "govern_session" || cookie.MaxAge >= 0 {
		t.Errorf("signing out set %s", cookie)
	}
}

func TestASessionHoldsOnEveryAPIUntilItsKeyIsRevoked(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	key, err := env.App.Registry.CreateKey(t.Context(), env.Operator, govern.KeyRequest{Role: govern.RoleAdmin})
	env.Must(err)
	admin := signIn(env, key.Token)
	second := env.StartAPI()
	admin.page(second + "/console")

	_, err = env.App.Registry.RevokeKey(t.Context(), env.Operator, key.ID)
	env.Must(err)
	for _, api := range []string{env.URL, second} {
		governtest.Eventually(t, "the session to end", func() bool { return admin.get(api+"/console").Status != http.StatusOK })
		wantSignIn(admin.get(api + "/console"))
	}
}

func TestSignInLeadsOnlyIntoTheConsole(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for next, want := range map[string]string{
		"/console/proposals?status=failed": "/console/proposals?status=failed",
		"https://other.test/console/audit": "/console",
		"//other.test/console/audit":       "/console",
		`/\other.test`:                     "/console",
		`/console/../\other.test`:          "/console",
		"/console/%2e%2e/api":              "/console",
		"/consoles":                        "/console",
		"javascript:alert(1)":              "/console",
		"/console/audit\r\nX: y":           "/console",
	} {
		reply := visitor{env: env}.post("/console/sign-in", url.Values{"key": {env.AdminKey}, "next": {next}}).Want(http.StatusSeeOther)
		if got := reply.Header.Get("Location"); got != want {
			t.Errorf("next %q led to %q, want %q", next, got, want)
		}
	}
}

func TestFormsFromOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	admin := signIn(env, env.AdminKey)
	id, actions := actionPaths(env, env.Host("shop", nil))
	form := url.Values{"note": {"Checked."}, "key": {env.AdminKey}}
	for _, path := range append([]string{"/console/sign-in", "/console/sign-out"}, actions...) {
		for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://other.test", "Origin: null"} {
			wantText(t, admin.post(path, form, header).Want(http.StatusForbidden).Body, "from another site")
		}
	}
	for _, path := range actions {
		admin.get(path + "?note=Checked").Want(http.StatusNotFound)
	}
	wantNoActionTaken(env, id)
}

func TestAnotherWorkspaceSeesAndChangesNothing(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("secret_shop", nil)
	id, actions := actionPaths(env, host)
	env.Post(env.AdminKey, "/api/authority-grants", `{"host":"secret_shop","kinds":["refund_order"]}`).Want(http.StatusCreated)
	toolKey := env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}})
	env.Post(toolKey, "/api/bot-profiles/secret_shop/tools/advisor", `{"input":{}}`).Want(http.StatusOK)

	owner, other := signIn(env, env.AdminKey), signIn(env, env.Workspace("other").AdminKey)
	for _, path := range append([]string{"/console/proposals?q=" + id}, listPages...) {
		if strings.Contains(other.page(path), host.Name) {
			t.Errorf("%s shows another workspace's host", path)
		}
	}
	for _, path := range listPages {
		wantText(t, owner.page(path), host.Name)
	}
	other.get("/console/proposals/" + id).Want(http.StatusNotFound)
	other.get("/console/proposals/" + id + "/trace.json").Want(http.StatusNotFound)
	for _, path := range actions {
		other.post(path, url.Values{"note": {"Checked."}}).Want(http.StatusNotFound)
	}
	wantNoActionTaken(env, id)
}
