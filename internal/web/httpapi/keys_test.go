package httpapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const keys = "/api/keys"

func issuedIn(reply governtest.Response, status int) govern.IssuedKey {
	reply.T.Helper()
	return governtest.Decode[govern.IssuedKey](reply.Want(status))
}

func awaitEnd(env *governtest.Env, token string) {
	env.T.Helper()
	governtest.Eventually(env.T, "the secret to end", func() bool { return env.Get(token, proposals).Status == http.StatusUnauthorized })
}

func TestAKeyKeepsItsIdentityThroughRotationsUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	created := env.Post(env.AdminKey, keys, `{"role":"agent","name":"bot","tenant":"north","profile":"shop","email":"Mei@example.com","expires_in":3600}`)
	first := issuedIn(created, http.StatusCreated)
	equal(t, "its reach", []string{first.HostTenant, first.Profile, first.Email}, []string{"north", "shop", "Mei@example.com"})
	equal(t, "its lifetime", first.ExpiresAt.Sub(first.CreatedAt), time.Hour)
	id := idIn(env.Post(first.Token, proposals, host.ProposalBody()), http.StatusCreated)

	rotated := env.Post(env.AdminKey, keys+"/"+first.ID.String()+"/rotate", `{"overlap":600}`)
	second := issuedIn(rotated, http.StatusOK)
	equal(t, "the rotated key", strings.Replace(rotated.Body, second.Token, first.Token, 1), created.Body)
	for _, token := range []string{first.Token, second.Token} {
		// A new process has no memory of either.
		env.Get(token, env.StartAPI()+proposals+"/"+id).Want(http.StatusOK)
	}

	// After a leak, no earlier secret may live on in an overlap of its own.
	third := issuedIn(env.Post(env.AdminKey, keys+"/"+first.ID.String()+"/rotate", `{"overlap":0}`), http.StatusOK)
	awaitEnd(env, first.Token)
	awaitEnd(env, second.Token)
	equal(t, "the creator", env.Proposal(idIn(env.Post(third.Token, proposals, host.ProposalBody()), http.StatusCreated)).CreatedBy, env.Proposal(id).CreatedBy)

	for range 2 {
		equal(t, "its state", issuedIn(env.Post(env.AdminKey, keys+"/"+first.ID.String()+"/revoke", ""), http.StatusOK).State(time.Now().Add(time.Second)), "revoked")
	}
	awaitEnd(env, third.Token)
	env.Post(env.AdminKey, keys+"/"+first.ID.String()+"/rotate", `{"overlap":0}`).WantProblem(http.StatusConflict, "not_rotatable")
	for _, token := range []string{first.Token, second.Token, third.Token} {
		if tables := env.TablesHolding(token); tables != nil || strings.Contains(env.Log()+env.Get(env.AdminKey, keys).Body, token) {
			t.Errorf("a secret is in the log, the list or the tables %v", tables)
		}
	}
}

func TestAKeyExpires(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	brief := issuedIn(env.Post(env.AdminKey, keys, `{"role":"viewer","expires_in":0.2}`), http.StatusCreated)
	awaitEnd(env, brief.Token)
	equal(t, "its state", pageIn[govern.Key](env.Get(env.AdminKey, keys+"?limit=1")).Data[0].State(time.Now()), "expired")
}

func TestKeysThatTheAPIWillNotMake(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	env.Post(env.AdminKey, keys, `{"role":"admin"}`).WantProblem(http.StatusForbidden, "forbidden")
	for body, field := range map[string]string{
		`{}`:                                                  "role",
		`{"role":"agent","tenant":""}`:                        "tenant",
		`{"role":"agent","tenant":null}`:                      "tenant",
		`{"role":"viewer","host":""}`:                         "host",
		`{"role":"viewer","host":"nobody"}`:                   "host",
		`{"role":"agent","tenants":"north"}`:                  "tenants",
		`{"role":"agent","expires_in":0}`:                     "expires_in",
		`{"role":"agent","expires_in":-5}`:                    "expires_in",
		`{"role":"agent","expires_in":"30d"}`:                 "expires_in",
		`{"role":"agent","expires_in":1e30}`:                  "expires_in",
		`{"role":"agent","email":"Mei <mei@example.com>"}`:    "email",
		`{"role":"host","host":"shop","writers":[]}`:          "writers",
		`{"role":"agent","tenant":"north","host_tenant":"x"}`: "tenant",
	} {
		invalid(field).check(body, env.Post(env.AdminKey, keys, body))
	}

	for _, key := range pageIn[govern.Key](env.Get(env.AdminKey, keys)).Data {
		reply := env.Post(env.AdminKey, keys+"/"+key.ID.String()+"/rotate", `{"overlap":60}`)
		want := map[govern.Role]int{govern.RoleAgent: http.StatusOK, govern.RoleAdmin: http.StatusForbidden, govern.RoleHost: http.StatusConflict}
		equal(t, "rotating the "+string(key.Role)+"'s key", reply.Status, want[key.Role])
		invalid("overlap").check("no overlap", env.Post(env.AdminKey, keys+"/"+key.ID.String()+"/rotate", `{}`))
	}
}
