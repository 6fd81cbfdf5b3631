package databases_test

import (
	"bytes"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

// readAhead takes a reader of the feed far past what a backup holds.
func readAhead(env *governtest.Env, host *governtest.Host, r *reader) {
	env.T.Helper()
	env.Exec(`DO $$ BEGIN FOR i IN 1..1000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`)
	r.until(host.Propose(), client.StatusProposed)
}

// wantEveryLaterEvent proposes through a new API on a restored database, and reads on from the cursor.
func wantEveryLaterEvent(t *testing.T, env *governtest.Env, host *governtest.Host, r *reader, databaseURL string) {
	t.Helper()
	r.api = env.StartAPI("DATABASE_URL=" + databaseURL)
	var later []string
	for range 5 {
		later = append(later, idIn(env.Post(env.AgentKey, r.api+proposals, host.ProposalBody()).Want(http.StatusCreated)))
	}
	if seen := r.until(later[4], client.StatusProposed); !slices.Equal(seen, later) {
		t.Errorf("the reader saw %v, want %v", seen, later)
	}
}

func TestFeedGoesOnAfterASnapshotIsRestored(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	env := governtest.Install(t, server.URL)
	host, r := env.Host("shop", nil), &reader{env: env}
	host.Propose()
	snapshot := server.Snapshot()
	env.App = env.Open()
	env.URL = env.Serve(env.App)
	readAhead(env, host, r)

	wantEveryLaterEvent(t, env, host, r, pgtest.NewServer(t, localpg.Options{Dir: snapshot}).URL)
}

func TestFeedGoesOnAfterAPromotionAndAnOlderDump(t *testing.T) {
	t.Parallel()
	pgDump, pgRestore := testtool.Need(t, "pg_dump"), testtool.Need(t, "pg_restore")
	primary := newServer(t)
	standby := primary.Standby()
	primary.Set("synchronous_standby_names", "*")
	env := governtest.Install(t, primary.URL)
	host, r := env.Host("shop", nil), &reader{env: env}
	dump, err := exec.CommandContext(t.Context(), pgDump, "--format=custom", "--schema=govern", primary.URL).Output()
	env.Must(err)
	pgtest.Exec(t, standby.URL, `SELECT pg_promote()`)
	env.App = env.Open("DATABASE_URL=" + standby.URL)
	env.URL = env.Serve(env.App)
	readAhead(env, host, r)

	restored := newServer(t)
	restore := exec.CommandContext(t.Context(), pgRestore, "--exit-on-error", "--dbname="+restored.URL)
	restore.Stdin = bytes.NewReader(dump)
	env.Must(restore.Run())
	wantEveryLaterEvent(t, env, host, r, restored.URL)
}

func TestCursorFromAForgottenFutureIsRefused(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, r := env.Host("shop", nil), &reader{env: env}
	r.until(host.Propose(), client.StatusProposed)
	r.ask().Want(http.StatusOK)

	// As when a whole machine goes back to a snapshot of its memory, with no restart to tell of it.
	env.Exec(`WITH gone AS (DELETE FROM events) UPDATE feed_origin SET base = base - 1000000000`)
	r.ask().WantProblem(http.StatusConflict, "cursor_lost")
	r.cursor = ""
	r.until(host.Propose(), client.StatusProposed)
}
