package prometheus_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

const runbook = "../../docs/operations.md"

func TestMain(m *testing.M) { pgtest.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// find returns each match of a pattern in a file, and fails if there is none.
func find(t *testing.T, pattern, path string) [][]string {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1)
	if len(matches) == 0 {
		t.Fatalf("%s has nothing like %s", path, pattern)
	}
	return matches
}

func TestPromtoolAcceptsTheRulesAndTheirTests(t *testing.T) {
	t.Parallel()
	promtool := testtool.Need(t, "promtool")
	for _, args := range [][]string{{"check", "rules", "--lint-fatal", "alerts.yaml"}, {"test", "rules", "alerts_test.yaml"}} {
		if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

func TestEachAlertHasATestAndASectionOfTheRunbook(t *testing.T) {
	t.Parallel()
	for _, alert := range find(t, `alert: (\w+)`, "alerts.yaml") {
		find(t, `alertname: `+alert[1]+`\n`, "alerts_test.yaml")
		find(t, `### `+alert[1]+`\n`, runbook)
	}
}

func TestEachSeriesThatIsQueriedIsExportedAndDocumented(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil).Propose()
	var exported strings.Builder
	for series := range env.ServeMetrics(env.App)() {
		exported.WriteString(series + "\n")
	}
	for _, path := range []string{"alerts.yaml", "keda.yaml"} {
		// A label that is compared for equality must be exported with that very value.
		for _, use := range find(t, `(govern_\w+)(?:\{(\w+="\w+")\})?`, path) {
			if !regexp.MustCompile(`(?m)^` + use[1] + `\b.*` + use[2]).MatchString(exported.String()) {
				t.Errorf("%s queries %s, which is not exported", path, use[0])
			}
			find(t, "`"+use[1]+"`", runbook)
		}
	}
}

func TestTheScalerNamesTheWorkersDeployment(t *testing.T) {
	t.Parallel()
	target := find(t, `scaleTargetRef:\s+name: (\S+)`, "keda.yaml")[0][1]
	find(t, `kind: Deployment\nmetadata:\s+name: `+target+`\n`, "../kubernetes/worker.yaml")
}
