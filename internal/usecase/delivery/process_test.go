package delivery_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// programVariable makes the test binary one of the programs, which saves building them.
const programVariable = "GOVERN_TEST_PROGRAM"

var programs = map[string]func(*app.App, context.Context) error{"api": (*app.App).RunAPI, "worker": (*app.App).RunWorker}

// program returns a command that is killed when the test ends, or has waited too long.
func program(env *governtest.Env, name string, overrides ...string) *exec.Cmd {
	env.T.Helper()
	self, err := os.Executable()
	env.Must(err)
	ctx, cancel := context.WithTimeout(env.T.Context(), governtest.Patience)
	env.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = slices.Concat(env.Settings, []string{programVariable + "=" + name, "GOVERN_API_ADDR=127.0.0.1:0"}, overrides)
	return cmd
}

func wantRefusalToStart(t *testing.T, cmd *exec.Cmd, message string) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), message) {
		t.Errorf("it ended with %v and %q, want status 1 and %q", err, output, message)
	}
}

func TestKilledWorkersAttemptsAreRepeated(t *testing.T) {
	t.Parallel()
	const inFlight = 10
	// With this timeout, neither River's rescuer nor the sweep would come in time.
	env := governtest.NewWithoutWorker(t, neverTimeOut)
	host := env.Host("shop", newStall(t).serve)
	backlog(env, host, inFlight)
	worker := program(env, "worker")
	env.Must(worker.Start())
	bodies := map[string][]byte{}
	for _, request := range waitForRequests(env, host, inFlight) {
		bodies[request.ProposalID] = request.Body
	}

	host.Answer(nil)
	env.StartWorker()
	env.Must(worker.Process.Kill())
	_ = worker.Wait() // it reports the kill
	waitForDelivered(env, inFlight)
	repeats := host.Requests()[inFlight:]
	for _, request := range repeats {
		if !bytes.Equal(request.Body, bodies[request.ProposalID]) {
			t.Errorf("proposal %s was repeated with other bytes", request.ProposalID)
		}
	}
	if len(repeats) != inFlight {
		t.Errorf("%d attempts were repeated, want %d", len(repeats), inFlight)
	}
}

func TestEncryptionKeyIsRotatedWhileDeliveriesWait(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	newKey := "GOVERN_ENCRYPTION_KEYS=" + secret.NewKey()

	wantRefusalToStart(t, program(env, "worker", newKey), "GOVERN_ENCRYPTION_KEYS")
	if attempts := env.Proposal(id).Delivery.Attempts + env.Count(`SELECT sum(attempt) FROM river_job`); attempts != 0 {
		t.Errorf("a worker with the wrong key used up %d attempts", attempts)
	}

	// A worker that is already running, and has only the old key.
	env.Exec(`UPDATE river_job SET scheduled_at = now() + interval '1 hour'`)
	stop := env.StartWorker()
	governtest.Eventually(t, "the worker to start", func() bool {
		workers, err := env.App.DB.Workers(t.Context())
		return err == nil && len(workers) > 0
	})
	if out := env.CLIWith("", []string{newKey + "," + env.Getenv()("GOVERN_ENCRYPTION_KEYS")}, "reencrypt"); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	env.Exec(`UPDATE river_job SET scheduled_at = now()`)
	governtest.Eventually(t, "the stale worker to try", func() bool {
		return env.Count(`SELECT count(*) FROM river_job WHERE errors IS NOT NULL`) == 1
	})
	stop()

	worker := program(env, "worker", newKey)
	env.Must(worker.Start())
	if d := env.WaitForStatus(id, client.StatusDelivered).Delivery; d.Attempts != 1 || host.Requests()[0].Header.Get("Authorization") != "Bearer "+host.Key {
		t.Errorf("the delivery is %+v, want one attempt with the host's key", d)
	}
	env.Must(worker.Process.Signal(syscall.SIGTERM))
	env.Must(worker.Wait())
}

func TestProgramsRefuseASchemaThatIsBehind(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Exec(`DELETE FROM goose_db_version WHERE version_id = (SELECT max(version_id) FROM goose_db_version)`)
	empty := "DATABASE_URL=" + pgtest.NewDatabase(t, nil)
	for name := range programs {
		wantRefusalToStart(t, program(env, name), "govern migrate")
		wantRefusalToStart(t, program(env, name, empty), "govern migrate")
	}
}
