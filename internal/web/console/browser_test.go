package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/browsertest"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	b := browsertest.Start(t)
	wantShown := func(selector, text string) {
		t.Helper()
		if got := b.Text(selector); !strings.Contains(got, text) {
			t.Fatalf("%s shows %q, want %q", selector, got, text)
		}
	}

	// A link leads through the sign-in to its own page.
	b.Screen(1280, 800, "light")
	b.Do(chromedp.Navigate(s.URL + "/console/proposals/" + s.executed))
	b.Screenshot("sign-in")
	b.Do(chromedp.SendKeys(chromedp.CSS("[name=key]"), s.AdminKey+kb.Enter))
	wantShown("#action", `"amount": 2400.00,`)
	wantShown("main", "週六的演出因颱風取消")
	if cookies := browsertest.Get(b, chromedp.Evaluate[string](`document.cookie`)); cookies != "" {
		t.Errorf("a script can read the cookie %q", cookies)
	}

	for name, path := range s.pages() {
		b.Do(chromedp.Navigate(s.URL + path))
		for _, screen := range []struct {
			width              int64
			scheme, background string
		}{{1280, "light", "rgb(246, 247, 249)"}, {360, "dark", "rgb(15, 17, 22)"}} {
			b.Screen(screen.width, 800, screen.scheme)
			if got := browsertest.Get(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`)); got != screen.background {
				t.Errorf("%s, %s: the background is %s", name, screen.scheme, got)
			}
			if b.ScrollsSideways() {
				t.Errorf("%s is wider than %d pixels", name, screen.width)
			}
			b.Screenshot(fmt.Sprintf("%s-%d-%s", name, screen.width, screen.scheme))
		}
	}

	// The longest names, with nowhere to break, still fit a phone.
	unbroken := strings.Repeat("W", govern.MaxNameLength)
	wide := s.Host(unbroken, nil).Propose(fmt.Sprintf(`"kind":%q,"display":{"title":%[1]q},"payload":{%[1]q:%[1]q}`, unbroken))
	for _, path := range []string{"/console", "/console/proposals?kind=" + unbroken, "/console/proposals/" + wide} {
		if b.Do(chromedp.Navigate(s.URL + path)); b.ScrollsSideways() {
			t.Errorf("long names make %.40s wider than a phone", path)
		}
	}

	// Search, withdraw and resolve, by the keyboard.
	b.Screen(1280, 800, "dark")
	b.Do(chromedp.Navigate(s.URL+"/console/proposals"), chromedp.KeyEvent(kb.Tab))
	wantShown(":focus", "Skip to the content")
	b.Do(chromedp.SendKeys(chromedp.CSS("[name=q]"), s.waiting+kb.Enter))
	b.Do(chromedp.SendKeys(chromedp.CSS("#withdraw"), kb.Enter))
	wantShown("#confirm :focus", "Keep it")
	b.Screenshot("withdraw")
	b.Do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	wantShown("[role=status]", "Withdrawn.")
	s.WaitForStatus(s.waiting, client.StatusExpired)

	b.Do(chromedp.Navigate(s.URL+"/console/discrepancies"), chromedp.SendKeys(chromedp.CSS("[name=note]"), "The rejection stands."+kb.Enter))
	wantShown(".empty", "Nothing to look at")
	b.Screenshot("resolved")

	b.Do(chromedp.Click(chromedp.CSS(".top button")), chromedp.WaitVisible(chromedp.CSS("[name=key]")), chromedp.Navigate(s.URL+"/console"))
	wantShown("h1", "Sign in")
}
