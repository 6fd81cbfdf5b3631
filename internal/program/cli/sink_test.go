package cli_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/sinkcheck"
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

func TestSinkCheckNamesWhatStopsTheConnection(t *testing.T) {
	t.Parallel()
	selfSigned := httptest.NewUnstartedServer(nil)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	proxy := httptest.NewServer(governtest.Answering(http.StatusProxyAuthRequired))
	defer proxy.Close()

	for proxyURL, want := range map[string]string{
		"": "self-signed\n      Mend: Get one from a public authority",
		strings.Replace(proxy.URL, "//", "//me:hush@", 1): "Mend: Put them in GOVERN_EGRESS_PROXY.",
		"me:hush@nowhere": "GOVERN_EGRESS_PROXY: must be a URL",
	} {
		variables := map[string]string{"KEY": "the-key-of-a-closed-sink", "GOVERN_EGRESS_PROXY": proxyURL}
		var out strings.Builder
		code := cli.Run(t.Context(), []string{"sink", "check", selfSigned.URL, "--env", "KEY"},
			cli.Terminal{Out: &out, Err: &out, Getenv: func(name string) string { return variables[name] }})
		if got := out.String(); code == 0 || !strings.Contains(got, want) || strings.Contains(got, "hush") || strings.Contains(got, "compare the key") {
			t.Errorf("got exit %d, want %q in:\n%s", code, want, got)
		}
	}
}
