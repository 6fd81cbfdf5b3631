package registry_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const day = 24 * time.Hour

// sentKeys returns the keys that Govern would send to a profile's sink and to its tool.
func sentKeys(env *governtest.Env, name string) (keys [2]string) {
	env.T.Helper()
	profile, err := env.App.Registry.Profile(env.T.Context(), env.Operator.Reach, name)
	env.Must(err)
	for i, binding := range []string{govern.SinkBinding, "advisor"} {
		endpoint, err := env.App.Registry.Endpoint(env.T.Context(), profile.Scope(), profile.Host.Version, binding)
		env.Must(err)
		keys[i] = endpoint.Target.Key
	}
	return keys
}

// importWithToolKey gives the profile's tool a key apart from its sink's.
func importWithToolKey(env *governtest.Env, profile, sinkKey, toolKey string) {
	env.T.Helper()
	options := withKey(sinkKey, "shop")
	options.Env["TOOL_KEY"] = toolKey
	mustImport(env, envelope("shop", `"id":"`+profile+`"`, sink+","+strings.Replace(tool, "KEY", "TOOL_KEY", 1)), options)
}

func TestASinksKeyAuthenticatesCallbacksAndAToolsDoesNot(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	sinkKey, toolKey := newKey(), newKey()
	importWithToolKey(env, "assistant", sinkKey, toolKey)

	key, err := authenticate(env, sinkKey)
	if env.Must(err); key.Role != govern.RoleHost || key.Host != "shop" || len(key.Writers) != 2 {
		t.Errorf("the sink's key is %+v, want the host's with both writers", key)
	}
	env.Get(toolKey, "/api/action-proposals").WantProblem(http.StatusUnauthorized, "unauthenticated")
}

func TestAnotherPartysOrARevokedKeyIsRefused(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	revoked := newKey()
	mustImport(env, shop, withKey(revoked, ""))
	bank, staging := env.Host("bank", nil), env.Workspace("staging")
	hostKey := func(host string, writers ...govern.Writer) string {
		return env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: host, Writers: writers})
	}
	signing, err := env.App.Registry.SigningSecret(t.Context(), env.Operator, "shop", false)
	env.Must(err)
	foreign := map[string]string{
		"an agent's":                     env.AgentKey,
		"an admin's":                     env.AdminKey,
		"another host's sink's":          bank.Key,
		"another host's callback key":    hostKey("bank"),
		"another workspace's, same name": staging.Host("shop", nil).Key,
		"one with only one writer":       hostKey("shop", govern.WriterSurface),
		"the signing secret":             signing,
		"a revoked one":                  revoked,
	}
	credentials := map[string]string{}
	for host, key := range map[string]string{"shop": revoked, "bank": bank.Key} {
		id, err := env.App.Registry.AddCredential(t.Context(), env.Operator, host, key)
		env.Must(err)
		credentials[host] = id.String()
	}
	revoke(env, revoked)
	before := configuration(env)

	const refused = govern.CodeCredentialRefused
	for name, key := range foreign {
		wantRefusal(t, name, tryImport(env, shop, withKey(key, "shop", day)), refused, "capabilities.action_proposal_sink.api_key_env")
		_, err := env.App.Registry.AddCredential(t.Context(), env.Operator, "shop", key)
		wantRefusal(t, name, err, refused, "api_key")
		_, err = env.App.Registry.RotateSinkKey(t.Context(), env.Operator, "shop", "key", key, day)
		wantRefusal(t, name, err, refused, "key")
	}
	for name, id := range credentials {
		file := strings.ReplaceAll(shop, `"api_key_env":"KEY"`, `"credential_id":"`+id+`"`)
		wantRefusal(t, name+"'s by id", tryImport(env, file, withKey("", "shop", day)), refused, "capabilities.action_proposal_sink.credential_id")
	}
	if configuration(env) != before {
		t.Error("a refusal changed a row")
	}
	mustImport(env, shop, withKey(hostKey("shop"), "shop", day))
	wantLifetimes(env, "a revoked key, after an overlap was given", []string{revoked}, "ended")
}

func TestReplacingASinksKeyNeedsAnOverlap(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	keys := []string{newKey(), newKey(), newKey()}
	mustImport(env, shop, withKey(keys[0], ""))

	wantText(t, wantRefusal(t, "no overlap", tryImport(env, shop, withKey(keys[1], "shop")), govern.CodeOverlapRequired, "overlap"), "--overlap")
	mustImport(env, shop, withKey(keys[1], "shop", day))
	wantLifetimes(env, "replaced", keys, "24h", "for good", "ended")

	mustImport(env, shop, withKey(keys[0], "shop", time.Hour))
	wantLifetimes(env, "rolled back within the overlap", keys, "for good", "1h", "ended")

	mustImport(env, shop, withKey(keys[2], "shop", 0))
	wantLifetimes(env, "after a leak", keys, "ended", "1h", "for good")

	env.Exec(`UPDATE api_keys SET ends_at = ends_at - interval '1 hour'`)
	wantLifetimes(env, "an hour later", keys, "ended", "ended", "for good")
	wantRefusal(t, "an ended key", tryImport(env, shop, withKey(keys[1], "shop", day)), govern.CodeCredentialRefused, "capabilities.action_proposal_sink.api_key_env")
}

func TestAKeyThatAnotherSinkUsesOutlivesOneProfilesChange(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	keys := []string{newKey(), newKey()}
	mustImport(env, shop, withKey(keys[0], ""))
	mustImport(env, envelope("shop", `"id":"second"`, sink), withKey(keys[0], "shop"))

	wantText(t, wantRefusal(t, "a leak", tryImport(env, shop, withKey(keys[1], "shop", 0)), govern.CodeOverlapRequired, "overlap"), "rotate-key")
	wantText(t, strings.Join(mustImport(env, shop, withKey(keys[1], "shop", day)).Changes, "; "), "stays valid")
	wantLifetimes(env, "both in use", keys, "for good", "for good")
}

func TestRotateKeyRebindsWhateverUsesASinksKey(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	first, second, toolKey, next := newKey(), newKey(), newKey(), newKey()
	importWithToolKey(env, "shared", first, first)
	importWithToolKey(env, "apart", second, toolKey)
	bank := env.Host("bank", nil)
	sentKeys(env, "shared") // fills the cache
	rotate := func(host, key string, overlap time.Duration) (int64, error) {
		return env.App.Registry.RotateSinkKey(t.Context(), env.Operator, host, "key", key, overlap)
	}

	rebound, err := rotate("shop", next+"\n", day)
	env.Must(err)

	if rebound != 3 || sentKeys(env, "shared") != [2]string{next, next} || sentKeys(env, "apart") != [2]string{next, toolKey} {
		t.Errorf("%d bindings changed; want both sinks, and only the tool that shared a sink's key", rebound)
	}
	wantLifetimes(env, "rotated", []string{first, second, next, toolKey, bank.Key}, "24h", "24h", "for good", "ended", "for good")

	mustImport(env, envelope("sinkless", `"id":"sinkless"`, ""), withKey("", ""))
	_, err = rotate("sinkless", newKey(), 0)
	wantRefusal(t, "no sink", err, govern.CodeSinkNotConfigured, "")
	_, err = rotate("shop", next, 0)
	wantRefusal(t, "the same key", err, govern.CodeCredentialRefused, "key")
	_, err = rotate("nobody", newKey(), 0)
	wantRefusal(t, "no host", err, govern.CodeNotFound, "")
}

func TestReencryptLetsAnOldEncryptionKeyGo(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	key := newKey()
	mustImport(env, shop, withKey(key, ""))
	const setting = "GOVERN_ENCRYPTION_KEYS"
	next := setting + "=" + secret.NewKey()
	onlyNext := *env
	onlyNext.App = env.Open(next)

	for _, err := range []error{
		registry.CheckEncryptionKeys(t.Context(), onlyNext.App.DB.Store, onlyNext.App.Config.Keyring),
		tryImport(&onlyNext, envelope("bank", `"id":"teller"`, sink), withKey(newKey(), "")),
	} {
		if err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("without the old key: got %v, want the setting named", err)
		}
	}

	changed, err := env.Open(next+","+env.Getenv()(setting)).Registry.Reencrypt(t.Context(), env.Operator)
	env.Must(err)
	env.Must(registry.CheckEncryptionKeys(t.Context(), onlyNext.App.DB.Store, onlyNext.App.Config.Keyring))
	if changed != 2 || sentKeys(&onlyNext, "assistant") != [2]string{key, key} {
		t.Errorf("%d secrets changed; want the key and the signing secret, still readable", changed)
	}
}
