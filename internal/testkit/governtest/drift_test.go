package governtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// complaints collects the failures that a test would have had.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestDriftFromTheDocumentFailsTheTestThatMeetsIt(t *testing.T) {
	t.Parallel()
	heard := &complaints{TB: t}
	env := &Env{T: heard}
	drifted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"alive","uptime":1}`)
	}))
	defer drifted.Close()

	env.Get("", drifted.URL+"/healthz")
	(&Host{env: env}).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/sink", nil))

	for _, want := range []string{"'uptime' not allowed", "Govern-Attempt is missing"} {
		if !strings.Contains(heard.text, want) {
			t.Errorf("%q is not in %q", want, heard.text)
		}
	}
}
