package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/usecase/registry"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// envelope returns a registration. Its parts are JSON members, and may be empty.
func envelope(host, profile, capabilities string) string {
	return fmt.Sprintf(`{"kind":"host_runtime_registration","host":%q,"bot_profile":{%s},"capabilities":{%s}}`, host, profile, capabilities)
}

// Tests that register these addresses start no worker, so nothing dials them.
const (
	sink = `"action_proposal_sink":{"url":"https://shop.example/sink","api_key_env":"KEY"}`
	tool = `"advisor":{"url":"https://shop.example/advisor","version":"1","api_key_env":"KEY"}`
)

var shop = envelope("shop", `"id":"assistant"`, sink+","+tool)

func newKey() string { return secret.NewToken("hk_") }

// withKey returns the options of `govern import --env KEY`, and of --host and --overlap if they are given.
func withKey(key, host string, overlap ...time.Duration) registry.ImportOptions {
	options := registry.ImportOptions{Env: map[string]string{"KEY": key}, Host: host}
	if len(overlap) > 0 {
		options.Overlap = &overlap[0]
	}
	return options
}

func tryImport(env *governtest.Env, file string, options registry.ImportOptions) error {
	_, err := env.App.Registry.Import(env.T.Context(), env.Operator, []byte(file), options)
	return err
}

func mustImport(env *governtest.Env, file string, options registry.ImportOptions) govern.ImportPlan {
	env.T.Helper()
	plan, err := env.App.Registry.Import(env.T.Context(), env.Operator, []byte(file), options)
	env.Must(err)
	return plan
}

// wantRefusal returns the refusal's detail.
func wantRefusal(t *testing.T, label string, err error, code govern.Code, field string) string {
	t.Helper()
	refusal, ok := errors.AsType[*govern.Error](err)
	if !ok || refusal.Code != code || refusal.Field != field {
		t.Errorf("%.150s: got %#v, want %s at %q", label, err, code, field)
		return ""
	}
	return refusal.Detail
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is not in %.1000s", part, text)
		}
	}
}

func shown(env *governtest.Env, profile string) string {
	env.T.Helper()
	return env.Get(env.AgentKey, "/api/bot-profiles/"+profile).Want(http.StatusOK).Body
}

// configuration returns all that the registry has stored, as text.
func configuration(env *governtest.Env) (text string) {
	env.T.Helper()
	for _, table := range []string{"hosts", "profiles", "bindings", "credentials", "api_keys", "audit_log"} {
		var rows string
		env.Must(env.App.DB.Pgx.QueryRow(env.T.Context(), `SELECT coalesce(string_agg(r::text, ' ' ORDER BY r::text), '') FROM `+table+` r`).Scan(&rows))
		text += rows
	}
	return text
}

// authenticate asks a registry that has cached nothing.
func authenticate(env *governtest.Env, token string) (govern.Key, error) {
	return registry.New(env.App.DB, env.App.Config.Keyring, nil).Authenticate(env.T.Context(), token)
}

// lifetime says how long a key has left: "for good", "ended", or a number of hours.
func lifetime(env *governtest.Env, token string) string {
	env.T.Helper()
	key, err := authenticate(env, token)
	if govern.CodeOf(err) == govern.CodeUnauthenticated {
		return "ended"
	}
	if env.Must(err); key.EndsAt == nil {
		return "for good"
	}
	return fmt.Sprint(time.Until(*key.EndsAt).Round(time.Hour).Hours(), "h")
}

func wantLifetimes(env *governtest.Env, label string, tokens []string, want ...string) {
	env.T.Helper()
	for i, token := range tokens {
		if got := lifetime(env, token); got != want[i] {
			env.T.Errorf("%s: key %d lasts %q, want %q", label, i, got, want[i])
		}
	}
}

func revoke(env *governtest.Env, token string) {
	env.T.Helper()
	key, err := authenticate(env, token)
	env.Must(err)
	_, err = env.App.Registry.RevokeKey(env.T.Context(), env.Operator, key.ID)
	env.Must(err)
}
