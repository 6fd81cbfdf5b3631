package httpapi_test

import (
	"bytes"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

const feed = "/api/lifecycle-events"

// follower reads the feed two events at a time, and spells each as "id status" or "id receipt".
type follower struct {
	env              *governtest.Env
	url, key, cursor string
}

func (f *follower) read() (events []string) {
	f.env.T.Helper()
	found := pageIn[client.Event](f.env.Get(f.key, f.url+feed+"?limit=2&cursor="+f.cursor))
	f.cursor = *found.Next
	for _, event := range found.Data {
		word := string(event.Status)
		if event.Type == "receipt" {
			word = event.Type
		}
		events = append(events, event.ProposalID+" "+word)
	}
	return events
}

// until reads up to an event. It may have to wait, since any open write on the server holds the feed back.
func (f *follower) until(last string) (events []string) {
	f.env.T.Helper()
	governtest.Eventually(f.env.T, last+" in the feed", func() bool {
		events = append(events, f.read()...)
		return slices.Contains(events, last)
	})
	return events
}

func TestFeedHasEveryFactAndReceiptOnce(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	reader := follower{env: env, key: host.Key}
	equal(t, "an empty feed", reader.read(), nil)

	a, b := host.Propose(), host.Propose()
	env.Post(env.AgentKey, proposals+"/"+b+"/withdraw", "").Want(http.StatusOK)
	host.Report(a, "accepted").Want(http.StatusOK)
	for _, status := range []int{http.StatusCreated, http.StatusOK} {
		env.Post(host.Key, proposals+"/"+a+"/receipts", `{"idempotency_key":"k","outcome":"succeeded"}`).Want(status)
	}
	equal(t, "events", reader.until(a+" executed"), []string{a + " proposed", b + " proposed", b + " expired", a + " accepted", a + " receipt", a + " executed"})

	late := follower{env: env, key: host.Key, cursor: "now"}
	equal(t, "from now", late.read(), nil)
	c := host.Propose()
	equal(t, "the next event", reader.until(c+" proposed"), []string{c + " proposed"})
	equal(t, "the next event from now", late.until(c+" proposed"), []string{c + " proposed"})

	waiting := startWaiter(t, env, env.AgentKey, feed+"?wait=60&cursor="+reader.cursor)
	host.Report(c, "rejected").Want(http.StatusOK)
	contains(t, waiting.answer().Body, `"proposal_id":"`+c+`","sequence":2,"status":"rejected"`)

	for query, field := range map[string]string{"cursor=7": "cursor", "cursor=" + a: "cursor", "limit=1001": "limit", "wait=soon": "wait", "host=shop": "host"} {
		invalid(field).check(query, env.Get(env.AgentKey, feed+"?"+query))
	}
}

func TestFeedSkipsNothingWhenWritersCommitOutOfOrder(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	slow, quick := host.Propose(), host.Propose()
	reader := follower{env: env, key: env.AgentKey}
	reader.until(quick + " proposed")

	begun, mayCommit, committed := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	commit := sync.OnceFunc(func() { close(mayCommit) })
	defer commit()
	other := env.Open()
	go func() {
		_, err := other.Ledger.ApplyAll(t.Context(), []ledger.Update{{
			ID: uuid.MustParse(slow), Reach: govern.Everywhere,
			Decide: func(r *govern.Record, now time.Time) error {
				close(begun)
				<-mayCommit
				return r.Withdraw(env.Operator, now)
			},
		}})
		committed <- err
	}()
	<-begun
	host.Report(quick, "accepted").Want(http.StatusOK)
	seen := reader.read()
	commit()
	env.Must(<-committed)

	last := host.Propose() + " proposed"
	equal(t, "events", append(seen, reader.until(last)...), []string{slow + " expired", quick + " accepted", last})
}

func TestFeedCursorSurvivesADumpAndRestoreOnAnotherServer(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	// The new server's transaction ids must start below the ones in the dump.
	env.Exec(`DO $$ BEGIN FOR i IN 1..1000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$`)
	read := host.Propose() + " proposed"
	reader := follower{env: env, key: env.AgentKey}
	reader.until(read)
	unread := host.Propose() + " proposed"

	server, err := localpg.Start(t.Context(), localpg.Options{Parameters: map[string]string{"fsync": "off"}})
	env.Must(err)
	t.Cleanup(func() { env.Must(server.Stop()) })
	dump := run(t, nil, "pg_dump", "--format=custom", env.App.Config.Database.URL)
	run(t, dump, "pg_restore", "--no-owner", "--single-transaction", "--dbname="+server.URL())

	reader.url = env.StartAPI("DATABASE_URL=" + server.URL())
	after := idIn(env.Post(env.AgentKey, reader.url+proposals, host.ProposalBody()), http.StatusCreated) + " proposed"
	equal(t, "from the old cursor", reader.until(after), []string{unread, after})
	reader.cursor = ""
	equal(t, "from the beginning", reader.until(after), []string{read, unread, after})
}

func run(t *testing.T, input []byte, program string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), testtool.Need(t, program), args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, &complaints)
	}
	return output
}
