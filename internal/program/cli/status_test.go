package cli_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestStatus(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	want(t, env.CLI("status"), 0, "No hosts", "No worker is alive")
	want(t, env.CLI("status", "--check"), 1, "no worker is alive")

	env.StartWorker()
	env.WaitForStatus(env.Host("cafe", nil).Propose(), client.StatusDelivered)
	governtest.Eventually(t, "good health", func() bool { return env.CLI("status", "--check").Code == 0 })

	shop := env.Host("商店", governtest.Answering(http.StatusServiceUnavailable))
	for range 6 {
		shop.Propose()
	}
	governtest.Eventually(t, "the outage", func() bool {
		out := env.CLI("status").Stdout
		return strings.Contains(out, "down for") && strings.Contains(out, "503") && strings.Contains(out, "healthy")
	})
	out := want(t, env.CLI("status", "--check"), 1,
		"商店 down 6", "ago: the host answered 503", "cafe healthy 0 -", "WORKER", "商店: down for", "a host is in trouble")
	if !strings.Contains(out, "\n商店  down") || !strings.Contains(out, "\ncafe  healthy") {
		t.Errorf("wide characters put the columns out of line:\n%s", out)
	}
	want(t, env.CLI("status", "--json"), 0, `"name": "商店"`, `"backlog": 6`, `"health": "down"`, `"workers"`)
}

func TestDoctorGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	keys := "GOVERN_ENCRYPTION_KEYS=" + secret.NewKey()
	want(t, bare(t).CLI("doctor"), 1, "FAIL settings DATABASE_URL: is required; GOVERN_ENCRYPTION_KEYS", "skip database", "skip workers", "1 of 12")
	want(t, bare(t, keys, "DATABASE_URL=postgres://u@"+hangingUp(t)+"/db").CLI("doctor"), 1, "ok settings", "FAIL database", "PostgreSQL runs", "skip schema")

	empty := pgtest.NewDatabase(t, nil)
	want(t, bare(t, "DATABASE_URL="+empty).CLI("doctor"), 1,
		"FAIL settings", "ok database", "FAIL schema", "govern migrate", "skip encryption keys", "ok notifications", "skip workers")
	want(t, governtest.NewWithoutWorker(t).CLI("doctor"), 1, "FAIL workers", "Start `worker`", "1 of 12")
	readOnly, err := url.Parse(empty)
	if err != nil {
		t.Fatal(err)
	}
	parameters := readOnly.Query()
	parameters.Set("default_transaction_read_only", "on")
	readOnly.RawQuery = parameters.Encode()
	want(t, bare(t, keys, "DATABASE_URL="+readOnly.String()).CLI("doctor"), 1, "FAIL database the database is read-only", "primary")
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	shop := env.Host("shop", nil)
	durability := "WARN durability"
	if env.Count(`SELECT count(*) FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'on'`) == 2 {
		durability = "ok durability"
	}
	governtest.Eventually(t, "a clean bill", func() bool { return env.CLI("doctor").Code == 0 })
	want(t, env.CLI("doctor"), 0, "ok schema", "ok writes", "ok encryption keys", durability, "ok clock", "ok notifications", "ok workers 1 alive")
	want(t, env.CLIWith("", []string{"GOVERN_ENCRYPTION_KEYS=" + secret.NewKey()}, "doctor", "--json"), 1,
		`"check": "encryption keys", "verdict": "failed"`, `"mend"`, `"check": "workers", "verdict": "ok"`)

	proxy := "HTTPS_PROXY=http://user:hunter2@127.0.0.1:1"
	if out := want(t, env.CLIWith("", []string{proxy}, "doctor"), 0, "WARN proxy HTTPS_PROXY", "GOVERN_EGRESS_PROXY"); strings.Contains(out, "hunter2") {
		t.Errorf("doctor quotes the proxy's password:\n%s", out)
	}

	pid := env.HoldFeed(shop)
	governtest.Eventually(t, "the transaction to be named", func() bool {
		out := env.CLI("doctor") // another test's may be older for a moment
		return out.Code == 1 && strings.Contains(out.Stdout, fmt.Sprintf("pg_terminate_backend(%d)", pid))
	})
}
