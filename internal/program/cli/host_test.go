package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const hostKey = "a-host-key-of-enough-length"

func TestImport(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	registration := (&governtest.Host{Name: "cafe", URL: shop.URL}).Registration("null")
	file := filepath.Join(t.TempDir(), "registration.json")
	env.Must(os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(registration, "\n", "\r\n")), 0o600))
	withKey := func(key, stdin string, args ...string) governtest.Output {
		return env.CLIWith(stdin, []string{"HOST_KEY=" + key}, append([]string{"import", "--env", "HOST_KEY"}, args...)...)
	}

	want(t, env.CLIWith("", []string{"HOST_KEY=" + hostKey}, "import", file), 2, "--env")
	want(t, withKey(hostKey, "", file+".missing"), 2, "no such file")
	want(t, withKey(hostKey, "{", "-"), 2)
	want(t, withKey(hostKey, "", file, "--dry-run"), 0, "would be created")
	want(t, withKey(hostKey+"\n", "", file), 0, "cafe is created")
	want(t, withKey(hostKey, registration, "-"), 0, "is unchanged")

	moved := strings.ReplaceAll(registration, "/sink", "/inbox")
	want(t, withKey(hostKey, moved, "-"), 4, "--host")
	want(t, withKey(hostKey+"2", moved, "-", "--dry-run"), 0, "/inbox", "needs --host cafe", "needs --overlap")
	want(t, withKey(hostKey+"2", moved, "-", "--host", "cafe"), 4, "--overlap")
	want(t, withKey(hostKey+"2", moved, "-", "--host", "cafe", "--overlap", "0"), 0, "is replaced")

	list := want(t, env.CLI("host", "list"), 0, "cafe cafe action_proposal_sink - "+shop.URL+"/inbox", "cafe cafe advisor 1", "shop shop")
	if strings.Contains(list+want(t, env.CLI("audit"), 0, "registration.import"), hostKey) {
		t.Error("a host's key is shown")
	}
}

func TestCredentialAdd(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	shop := env.Host("shop", nil)
	want(t, env.CLIWith("short", nil, "credential", "add", "--host", "shop"), 2, "16")
	id := want(t, env.CLIWith("\ufeff"+hostKey+"\r\n", nil, "credential", "add", "--host", "shop"), 0)

	registration := strings.ReplaceAll(shop.Registration("null"), `"api_key_env":"HOST_KEY"`, `"credential_id":"`+id+`"`)
	want(t, env.CLIWith(registration, nil, "import", "-", "--host", "shop", "--overlap", "1h"), 0)
	env.WaitForStatus(shop.Propose(), client.StatusDelivered)
	if got := shop.Requests()[0].Header.Get("Authorization"); got != "Bearer "+hostKey {
		t.Errorf("the sink got %q", got)
	}
}

func TestRotateKey(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	rotate := func(host string, variables ...string) governtest.Output {
		return env.CLIWith("", variables, "host", "rotate-key", host, "--env", "NEW", "--overlap", "0")
	}
	want(t, rotate("shop"), 2, "--env")
	want(t, rotate("nobody", "NEW="+hostKey), 3, "nobody")
	want(t, rotate("shop", "NEW="+hostKey), 0, "2 bindings")
	env.Get(hostKey, "/api/action-proposals").Want(http.StatusOK)
	env.Get(shop.Key, "/api/action-proposals").Want(http.StatusUnauthorized)
}

func TestSigningSecret(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	first := want(t, env.CLI("host", "signing-secret", "shop"), 0, "whsec_")
	want(t, env.CLI("host", "signing-secret", "shop"), 0, first)
	if want(t, env.CLI("host", "signing-secret", "shop", "--rotate"), 0, "whsec_") == first {
		t.Error("--rotate kept the secret")
	}
}

func TestPermitsFromRuleToReceipt(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	want(t, env.CLI("host", "require-permits", "shop", "--except", "note", "--off"), 2)
	want(t, env.CLI("host", "require-permits", "shop", "--except", "note"), 0, "need a permit, except note")
	want(t, env.CLI("host", "list", "--json"), 0, `"require_permits": true`, `"bot_profile_id": "shop"`, `"bindings"`)
	want(t, env.CLI("grant", "list"), 0, "No grants")
	want(t, env.CLI("grant", "create", "--host", "shop", "--kinds", "refund_order", "--max-permits", "0"), 2, "max_permits")
	want(t, env.CLI("grant", "create", "--host", "shop", "--kinds", "refund_order", "--tenant", ""), 2, "host_tenant")
	grant := want(t, env.CLI("grant", "create", "--host", "shop", "--kinds", "refund_order", "--max-permits", "5", "--expires-in", "1h"), 0)

	id := shop.Propose()
	shop.Report(id, "accepted").Want(http.StatusOK)
	permit := governtest.Decode[struct{ ID, Credential string }](env.Post(shop.Key, "/api/action-proposals/"+id+"/permits", "{}").Want(http.StatusCreated))
	env.Post(shop.Key, "/api/execution-permits/redeem", `{"credential":"`+permit.Credential+`"}`).Want(http.StatusOK)
	env.Post(shop.Key, "/api/action-proposals/"+id+"/receipts",
		`{"idempotency_key":"r","outcome":"succeeded","permit_id":"`+permit.ID+`","evidence":{"refund":7}}`).Want(http.StatusCreated)

	shown := want(t, env.CLI("proposals", "show", id), 0, "Permit required", "Accepted", "Permit issued grant: "+grant, "permit: "+permit.ID,
		"Permit redeemed", "Receipt: succeeded", `evidence: {"refund":7}`, "Executed")
	if strings.Contains(shown, permit.Credential) {
		t.Error("the timeline shows the permit's credential")
	}
	want(t, env.CLI("grant", "list"), 0, grant, "4 of 5", "live")
	want(t, env.CLI("grant", "revoke", grant), 0, "Revoked")
	want(t, env.CLI("grant", "revoke", unknownID), 3)
	want(t, env.CLI("grant", "list"), 0, "revoked")
	wantAPIShape(t, env, "/api/authority-grants", "grant", "list")
	want(t, env.CLI("host", "require-permits", "shop", "--off"), 0, "need no permit")
}

func TestToolCalls(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	want(t, env.CLI("tools", "calls"), 0, "No tool has been called")
	key := want(t, env.CLI("key", "create", "--role", "agent", "--tools", "advisor"), 0)
	env.Post(key, "/api/bot-profiles/shop/tools/advisor", `{"input":{}}`).Want(http.StatusOK)
	shop.Answer(governtest.Answering(http.StatusInternalServerError))
	env.Post(key, "/api/bot-profiles/shop/tools/advisor", `{"input":{}}`).Want(http.StatusBadGateway)

	governtest.Eventually(t, "both outcomes", func() bool { return env.Count(`SELECT count(*) FROM tool_calls WHERE outcome <> 'unfinished'`) == 2 })
	want(t, env.CLI("tools", "calls"), 0, "shop shop advisor 1", "failed the host answered 500", "succeeded")
	want(t, env.CLI("tools", "calls", "--limit", "1"), 0, "failed", "--cursor")
}
