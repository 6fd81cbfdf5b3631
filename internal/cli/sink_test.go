package cli_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/cli"
	"github.com/tonetify/govern/internal/sinkcheck"
)

// checkOpenSink runs the command, with no database, against a sink that takes anything.
func checkOpenSink(t *testing.T, flags ...string) (code int, stdout, stderr string) {
	t.Helper()
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer sink.Close()
	variables := map[string]string{"KEY": "the-key-of-an-open-sink\n"}
	var out, errOut strings.Builder
	code = cli.Run(t.Context(), append([]string{"sink", "check", sink.URL}, flags...),
		cli.Terminal{Out: &out, Err: &errOut, Getenv: func(name string) string { return variables[name] }})
	return code, out.String(), errOut.String()
}

func TestSinkCheckFailsAndSaysHowToMend(t *testing.T) {
	t.Parallel()
	code, stdout, stderr := checkOpenSink(t, "--env", "KEY")
	for _, want := range []string{"ok    takes a delivery", "FAIL  refuses a wrong key", "Mend: Answer 401", "skip  takes two signatures"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("the output lacks %q:\n%s", want, stdout)
		}
	}
	if code != 1 || !strings.Contains(stderr, "failed 3 of") {
		t.Errorf("got exit %d and %q", code, stderr)
	}

	code, stdout, _ = checkOpenSink(t, "--env", "KEY", "--json")
	var report sinkcheck.Report
	want := []sinkcheck.Name{sinkcheck.NamesRecord, sinkcheck.RefusesMissingKey, sinkcheck.RefusesWrongKey}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != 1 || !slices.Equal(report.With(sinkcheck.Failed), want) {
		t.Errorf("got exit %d, %v and %s", code, err, stdout)
	}
}

func TestSinkCheckNamesTheFlagAtFault(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string][]string{
		"--env":                {"--env", "UNSET"},
		"--signing-secret-env": {"--env", "KEY", "--signing-secret-env", "UNSET"},
		"signing secret":       {"--env", "KEY", "--signing-secret-env", "KEY"},
		"--tenants":            {"--env", "KEY", "--tenants", "one"},
	} {
		if code, stdout, stderr := checkOpenSink(t, flags...); code != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%v: got exit %d, %q and %q, want exit 2 naming %s", flags, code, stdout, stderr, want)
		}
	}
}
