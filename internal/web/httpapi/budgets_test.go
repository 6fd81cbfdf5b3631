package httpapi_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func payloadOf(size int) string { return `"payload":{"text":"` + strings.Repeat("x", size) + `"}` }

// startUpload returns once the API has begun to read the body.
func startUpload(env *governtest.Env, key, path, framing string) partial {
	env.T.Helper()
	upload := startPost(env, env.URL, key, path, "Expect: 100-continue\r\n"+framing)
	upload.reply().Want(http.StatusContinue)
	return upload
}

func TestSlowSendersHoldOnlyWhatTheyHaveSent(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for range 60 {
		fmt.Fprint(startUpload(env, env.AgentKey, proposals, "Transfer-Encoding: chunked"), "1\r\n{\r\n")
		fmt.Fprint(startUpload(env, env.AgentKey, proposals, fmt.Sprint("Content-Length: ", govern.MaxBodyBytes)), "{")
	}
	env.Workspace("staging").Host("bank", nil).Propose(payloadOf(900_000))
	env.Host("shop", nil).Propose(payloadOf(900_000))
}

func TestStalledUploadsUseUpOnlyTheirOwnShareOfMemory(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	var stalled []partial
	most := make([]byte, govern.MaxBodyBytes-1)
	for range 50 { // more than the whole budget
		upload := startUpload(env, env.AgentKey, proposals, fmt.Sprint("Content-Length: ", govern.MaxBodyBytes))
		stalled = append(stalled, upload)
		go func() { _, _ = upload.Write(most) }()
	}
	large := payloadOf(900_000)
	governtest.Eventually(t, "the key's share to run out", func() bool {
		return env.Post(env.AgentKey, proposals, host.ProposalBody(large)).Status == http.StatusServiceUnavailable
	})

	host.Propose()
	env.Post(env.Key(govern.KeyRequest{Role: govern.RoleAgent}), proposals, host.ProposalBody(large)).Want(http.StatusCreated)
	env.Workspace("staging").Host("bank", nil).Propose(large)

	for _, upload := range stalled {
		env.Must(upload.Close())
	}
	host.Propose(large)
}

func TestOneKeyCannotKeepAllRequestsOpen(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	// Headers this large count as eight requests, which spares the test most of its connections.
	framing := "Expect: 100-continue\r\nContent-Length: 2\r\nCookie: " + strings.Repeat("x", 60<<10)
	var open []partial
	for range govern.MaxOpenRequests * 3 / 4 / 8 {
		open = append(open, startPost(env, env.URL, env.AgentKey, proposals, framing))
		open[len(open)-1].reply().Want(http.StatusContinue)
	}
	refusal := env.Post(env.AgentKey, proposals, host.ProposalBody()).WantProblem(http.StatusServiceUnavailable, "overloaded")
	contains(t, refusal.Detail, fmt.Sprint(govern.MaxOpenRequests))
	env.Get(env.AdminKey, proposals).Want(http.StatusOK)
	env.Workspace("staging").Host("bank", nil).Propose()

	_, _ = io.WriteString(open[0], "{}")
	open[0].reply().Want(http.StatusUnprocessableEntity)
	governtest.Eventually(t, "its place to be free", func() bool { return env.Get(env.AgentKey, proposals).Status == http.StatusOK })
}

func TestOneKeysSlowQueriesLeaveConnectionsForOthers(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	other, pool := env.Workspace("staging"), env.App.DB.Pgx
	id := env.Host("shop", nil).Propose()
	unlock := env.Hold(`LOCK TABLE discrepancies`)
	var slow sync.WaitGroup
	for range 15 {
		slow.Go(func() { env.Get(env.AdminKey, "/api/discrepancies") })
		slow.Go(func() { env.Post(env.AdminKey, "/api/discrepancies/"+id+"/resolve", `{"note":"n"}`) })
	}
	governtest.Eventually(t, "the queries to stall", func() bool { return pool.Stat().AcquiredConns() >= 3 })
	for range 10 {
		other.Get(other.AdminKey, "/api/authority-grants").Want(http.StatusOK)
	}
	if pool.Stat().AcquiredConns() == pool.Stat().MaxConns() {
		t.Error("one key holds the whole pool")
	}
	unlock()
	slow.Wait()
}
