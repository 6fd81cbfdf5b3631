// Package browsertest drives headless Chromium for tests of pages.
package browsertest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tonetify/govern/internal/testkit/testtool"
)

// stepTimeout turns a selector that never matches into a failure, not a hang.
const stepTimeout = 30 * time.Second

// A Browser is one tab of a Chromium that belongs to one test. Its methods fail
// the test on any error.
type Browser struct {
	t   testing.TB
	tab context.Context //nolint:containedctx // A context is chromedp's handle on a tab.
}

// Start starts Chromium, and stops it when the test ends. Without Chromium, the test is skipped.
func Start(t testing.TB) *Browser {
	t.Helper()
	program := testtool.Need(t, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
	// Not t.Context, which ends before the browser can be closed in good order.
	allocator, release := chromedp.NewExecAllocator(context.Background(),
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program))...)
	t.Cleanup(release)
	tab, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("start %s: %v", program, err)
	}
	return &Browser{t: t, tab: tab}
}

// Get runs an action and returns its value.
func Get[T any](b *Browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("browser: %v", err)
	}
	return value
}

// Do runs steps in order.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Get(b, chromedp.Steps(steps...))
}

// Text waits for the first element that matches selector, and returns what it shows.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Get(b, chromedp.Text(chromedp.CSS(selector)))
}

// Screen sets the size of the window and its colour scheme, "light" or "dark".
func (b *Browser) Screen(width, height int64, scheme string) {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(width, height), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		return err
	}))
}

// ScrollsSideways reports whether the page is wider than its window.
func (b *Browser) ScrollsSideways() bool {
	b.t.Helper()
	return Get(b, chromedp.Evaluate[bool](`document.documentElement.scrollWidth > document.documentElement.clientWidth`))
}

// Screenshot saves the whole page as name.png among the test's artifacts, which
// "go test -artifacts" keeps.
func (b *Browser) Screenshot(name string) {
	b.t.Helper()
	const lossless = 100
	png := Get(b, chromedp.FullScreenshot(lossless))
	if err := os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), png, 0o600); err != nil {
		b.t.Fatal(err)
	}
}
