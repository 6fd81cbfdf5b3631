package console_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// listPages are the pages that need no id.
var listPages = []string{
	"/console", "/console/proposals", "/console/discrepancies", "/console/profiles", "/console/grants", "/console/tool-calls", "/console/keys", "/console/audit",
}

// visitor makes a browser's requests, and follows no redirect.
type visitor struct {
	env    *governtest.Env
	cookie string
}

func signIn(env *governtest.Env, key string) visitor {
	env.T.Helper()
	reply := visitor{env: env}.post("/console/sign-in", url.Values{"key": {key}}).Want(http.StatusSeeOther)
	cookie := cookieOf(reply)
	return visitor{env, cookie.Name + "=" + cookie.Value}
}

func cookieOf(reply governtest.Response) *http.Cookie {
	reply.T.Helper()
	cookie, err := http.ParseSetCookie(reply.Header.Get("Set-Cookie"))
	if err != nil {
		reply.T.Fatalf("the reply's cookie: %v", err)
	}
	return cookie
}

func (v visitor) get(path string) governtest.Response {
	v.env.T.Helper()
	return v.env.Do(http.MethodGet, "", path, "", "Cookie: "+v.cookie)
}

func (v visitor) page(path string) string {
	v.env.T.Helper()
	return v.get(path).Want(http.StatusOK).Body
}

func (v visitor) post(path string, form url.Values, headers ...string) governtest.Response {
	v.env.T.Helper()
	return v.env.Post("", path, form.Encode(), append(headers, "Cookie: "+v.cookie, "Content-Type: application/x-www-form-urlencoded")...)
}

var (
	tag          = regexp.MustCompile(`<[^>]*>`)
	proposalLink = regexp.MustCompile(`class="title" href="/console/proposals/([0-9a-f-]+)"`)
	nextLink     = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

// textOf returns a page's words, with one space between them.
func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page, ""))), " ")
}

// wantText fails unless the page says each of these things, in this order.
func wantText(t *testing.T, page string, phrases ...string) {
	t.Helper()
	rest := textOf(page)
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("want %q, in its turn, on the page: %.3000s", phrase, textOf(page))
		}
	}
}

// walk returns a list's pages from path on.
func (v visitor) walk(path string) (pages []string) {
	v.env.T.Helper()
	for {
		page := v.page(path)
		pages = append(pages, page)
		next := nextLink.FindStringSubmatch(page)
		if next == nil {
			return pages
		}
		path = html.UnescapeString(next[1])
	}
}

// listed returns the proposals on all of a list's pages.
func (v visitor) listed(path string) (ids []string) {
	v.env.T.Helper()
	for _, link := range proposalLink.FindAllStringSubmatch(strings.Join(v.walk(path), ""), -1) {
		ids = append(ids, link[1])
	}
	return ids
}

// contradict opens a discrepancy on a proposal, and returns its id.
func contradict(env *governtest.Env, host *governtest.Host, id string) string {
	env.T.Helper()
	host.Report(id, "accepted").Want(http.StatusOK)
	host.Report(id, "rejected").Want(http.StatusOK)
	open := env.Get(env.AdminKey, "/api/discrepancies").Want(http.StatusOK)
	return governtest.Decode[struct{ Data []struct{ ID string } }](open).Data[0].ID
}

// execute takes an accepted proposal through a permit, and returns the permit's credential.
func execute(env *governtest.Env, host *governtest.Host, id string) string {
	env.T.Helper()
	path := "/api/action-proposals/" + id
	permit := governtest.Decode[struct{ ID, Credential string }](env.Post(host.Key, path+"/permits", "").Want(http.StatusCreated))
	env.Post(host.Key, "/api/execution-permits/redeem", `{"credential":"`+permit.Credential+`"}`).Want(http.StatusOK)
	env.Post(host.Key, path+"/receipts", `{"idempotency_key":"receipt","outcome":"succeeded","permit_id":"`+permit.ID+
		`","evidence":{"refund":"re_5520","amount":2400.00}}`).Want(http.StatusCreated)
	return permit.Credential
}
