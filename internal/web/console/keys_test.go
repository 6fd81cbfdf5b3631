package console_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

var (
	shownSecret = regexp.MustCompile(`id="secret"[^>]*>([^<]+)<`)
	formID      = regexp.MustCompile(`name="form" value="([^"]+)"`)
	consoleLink = regexp.MustCompile(`href="(/console[^"#]*)`)
	postedForm  = regexp.MustCompile(`method="post" action="([^"]+)"`)
)

func TestAnAdminManagesKeys(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	admin := signIn(env, env.Key(govern.KeyRequest{Role: govern.RoleAdmin, Name: "Alice"}))
	form := url.Values{"name": {"<b>Mei</b>"}, "role": {"viewer"}, "tenant": {"north"}, "expires_in": {"720h"}, "host": {"nobody"}}
	if page := admin.post("/console/keys", form).Want(http.StatusUnprocessableEntity).Body; !strings.Contains(page, `name="tenant" value="north"`) {
		t.Error("a refused form lost what was typed")
	}
	form.Del("host")
	form.Set("form", formID.FindStringSubmatch(admin.page("/console/keys"))[1])
	created := admin.post("/console/keys", form).Want(http.StatusOK)
	wantText(t, created.Body, `for the tenant "north"`)
	first, spent := shownSecret.FindStringSubmatch(created.Body)[1], cookieOf(created)
	reloading := visitor{env, admin.cookie + "; " + spent.Name + "=" + spent.Value}
	wantText(t, reloading.post("/console/keys", form).Want(http.StatusConflict).Body, "sent before")
	key, err := env.App.Registry.Authenticate(t.Context(), first)
	env.Must(err)
	mei := signIn(env, first)
	list := admin.page("/console/keys")
	if wantText(t, list, "<b>Mei</b>", "viewer", "tenant north", "live", "until"); strings.Contains(list, first) {
		t.Error("the list shows a secret")
	}

	path := "/console/keys/" + key.ID.String()
	second := shownSecret.FindStringSubmatch(admin.post(path+"/rotate", url.Values{"overlap": {"0"}}).Want(http.StatusOK).Body)[1]
	governtest.Eventually(t, "the old secret's session to end", func() bool { return mei.get("/console/proposals").Status == http.StatusSeeOther })
	signIn(env, second).page("/console/proposals")

	admin.post(path+"/revoke", nil).Want(http.StatusSeeOther)
	wantText(t, admin.page("/console/keys"), "<b>Mei</b>", "revoked")
	wantText(t, admin.page("/console/audit"), "key.revoke", "(Alice)", "key.rotate", "(Alice)", "key.create", "(Alice)")
	admin.post("/console/keys", url.Values{"role": {"admin"}}).Want(http.StatusForbidden)
}

func TestSigningOutEndsACopiedCookieToo(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	second := env.StartAPI()
	leaving, staying := signIn(env, env.AdminKey), signIn(env, env.AdminKey)
	leaving.page(second + "/console")
	leaving.post("/console/sign-out", nil).Want(http.StatusSeeOther)
	wantSignIn(leaving.get(second + "/console"))

	staying.page(second + "/console")
	env.Exec(`UPDATE sessions SET ends_at = ends_at - interval '12 hours'`)
	wantSignIn(staying.get("/console"))
}

// crawl follows every link from the console's front door, and returns each page by its address.
func (v visitor) crawl() map[string]string {
	v.env.T.Helper()
	pages := map[string]string{}
	for queue := []string{"/console"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen {
			continue
		}
		reply := v.get(queue[0])
		if to := reply.Header.Get("Location"); to != "" {
			reply = v.get(to)
		}
		pages[queue[0]] = reply.Want(http.StatusOK).Body
		for _, link := range consoleLink.FindAllStringSubmatch(reply.Body, -1) {
			queue = append(queue, html.UnescapeString(link[1]))
		}
	}
	return pages
}

func TestAViewerSeesItsReachAndNoAction(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop, bank := env.Host("shop", nil), env.Host("other_bank", nil)
	toolKey := env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}})
	var actions []string
	for tenant, host := range map[string]*governtest.Host{"north": shop, "other_south": shop, "other_west": bank} {
		context := `"runtime_context":{"host_context":{"organization_slug":"` + tenant + `"}}`
		env.Post(env.AdminKey, "/api/authority-grants", `{"host":"`+host.Name+`","kinds":["refund_order"],"host_tenant":"`+tenant+`"}`).Want(http.StatusCreated)
		env.Post(toolKey, "/api/bot-profiles/"+host.Name+"/tools/advisor", `{"input":{},`+context+`}`).Want(http.StatusOK)
		executed, undecided := host.Propose(context), host.Propose(context)
		host.Report(executed, "accepted").Want(http.StatusOK)
		execute(env, host, executed)
		actions = append(actions, "/console/proposals/"+undecided+"/withdraw", "/console/proposals/"+undecided+"/redeliver",
			"/console/discrepancies/"+contradict(env, host, host.Propose(context))+"/resolve")
	}

	for hidden, request := range map[string]govern.KeyRequest{
		"gov_viewer_": {Role: govern.RoleViewer},
		"other_bank":  {Role: govern.RoleViewer, Host: "shop"},
		"other_":      {Role: govern.RoleViewer, HostTenant: "north"},
	} {
		viewer := signIn(env, env.Key(request))
		pages := viewer.crawl()
		wantText(t, pages["/console/proposals"], "north")
		wantText(t, pages["/console/tool-calls"], "advisor")
		for path, page := range pages {
			if strings.Contains(page, hidden) || strings.Contains(page, `class="command">govern`) {
				t.Errorf("%+v sees %q or a command at %s", request, hidden, path)
			}
			for _, form := range postedForm.FindAllStringSubmatch(page, -1) {
				if form[1] != "/console/sign-out" {
					t.Errorf("%+v is offered %s at %s", request, form[1], path)
				}
			}
		}
		if calls := strings.Count(pages["/console/tool-calls"], "Called with key"); request.HostTenant != "" && calls != 1 {
			t.Errorf("the tenant sees %d tool calls, want its own one", calls)
		}
		for _, path := range append(actions, "/console/keys") {
			viewer.post(path, url.Values{"note": {"Checked."}, "role": {"agent"}}).Want(http.StatusForbidden)
		}
		viewer.get("/console/keys").Want(http.StatusForbidden)
	}
	tenant := signIn(env, env.Key(govern.KeyRequest{Role: govern.RoleViewer, HostTenant: "north"}))
	for _, path := range []string{"/console/grants", "/console/audit", "/console/profiles"} {
		tenant.get(path).Want(http.StatusForbidden)
	}
}
