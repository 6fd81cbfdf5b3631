package client_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ url, key, want string }{
		{"", "hush", "base URL"},
		{"localhost:8080", "hush", "base URL"},
		{"http://user:hush@127.0.0.1", "hush", "base URL"},
		{"http://127.0.0.1/?key=hush", "hush", "base URL"},
		{"http://127.0.0.1", " \n", "key is empty"},
		{"http://127.0.0.1", "hush\nhush", "control character"},
	} {
		_, err := client.New(tt.url, tt.key)
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("New(%q, %q): got %v, want %q and no secret", tt.url, tt.key, err, tt.want)
		}
	}
}

// Whoever imports the client must not get the server's dependencies with it.
func TestImportsStaySmall(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	must(t, err)
	equal(t, "packages beyond the standard library", string(out), `github.com/sethvargo/go-retry
github.com/standard-webhooks/standard-webhooks/libraries/go
github.com/tonetify/govern/client
`)
}
