package registry_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestCreateKeyRefusesWhatDoesNotSuitItsRole(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	env.Workspace("staging").Host("elsewhere", nil)
	const invalid = govern.CodeInvalidRequest
	for _, c := range []struct {
		request govern.KeyRequest
		code    govern.Code
		field   string
	}{
		{govern.KeyRequest{Role: "root"}, invalid, "role"},
		{govern.KeyRequest{Role: govern.RoleAdmin, Profile: "shop"}, invalid, "role"},
		{govern.KeyRequest{Role: govern.RoleAdmin, HostTenant: "north"}, invalid, "role"},
		{govern.KeyRequest{Role: govern.RoleViewer, Tools: []string{"advisor"}}, invalid, "role"},
		{govern.KeyRequest{Role: govern.RoleAgent, Host: "shop"}, invalid, "role"},
		{govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{govern.SinkBinding}}, invalid, "tools"},
		{govern.KeyRequest{Role: govern.RoleAgent, Profile: "elsewhere"}, govern.CodeNotFound, "bot_profile_id"},
		{govern.KeyRequest{Role: govern.RoleHost}, invalid, "host"},
		{govern.KeyRequest{Role: govern.RoleHost, Host: "elsewhere"}, govern.CodeNotFound, "host"},
		{govern.KeyRequest{Role: govern.RoleHost, Host: "shop", Writers: []govern.Writer{govern.WriterTonetify}}, govern.CodeInvalidWriter, "writers"},
	} {
		_, err := env.App.Registry.CreateKey(t.Context(), env.Operator, c.request)
		wantRefusal(t, fmt.Sprintf("%+v", c.request), err, c.code, c.field)
	}
}

func TestKeysAreListedAndRevokedOnlyInTheirWorkspace(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	staging := env.Workspace("staging")
	page, err := env.App.Registry.Keys(t.Context(), staging.Operator, govern.Paging{})
	keys := page.Data
	if env.Must(err); len(keys) != 2 || keys[0].Workspace != "staging" {
		t.Fatalf("got %+v, want staging's two keys", keys)
	}

	_, err = env.App.Registry.RevokeKey(t.Context(), env.Operator, keys[1].ID)
	wantRefusal(t, "from another workspace", err, govern.CodeNotFound, "")
	wantLifetimes(env, "refused", []string{staging.AgentKey}, "for good")
	for range 2 {
		_, err = env.App.Registry.RevokeKey(t.Context(), staging.Operator, keys[1].ID)
		env.Must(err)
	}
	wantLifetimes(env, "revoked", []string{staging.AgentKey, staging.AdminKey, env.AgentKey}, "ended", "for good", "for good")

	if _, err := env.App.Registry.CreateWorkspace(t.Context(), env.Operator, "staging"); govern.CodeOf(err) == "" {
		t.Errorf("a second workspace of one name: got %v, want a refusal", err)
	}
}

func TestAKeyThatIsNarrowOrWillEndCannotBeASinks(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	replaced, err := env.App.Registry.CreateKey(t.Context(), env.Operator, govern.KeyRequest{Role: govern.RoleHost, Host: "shop"})
	env.Must(err)
	_, err = env.App.Registry.RotateKey(t.Context(), env.Operator, replaced.ID, time.Hour)
	env.Must(err)
	for name, token := range map[string]string{
		"a replaced secret": replaced.Token,
		"a tenant's":        env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", HostTenant: "north"}),
		"a profile's":       env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", Profile: "shop"}),
		"one that expires":  env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", ExpiresIn: time.Hour}),
	} {
		_, err := env.App.Registry.RotateSinkKey(t.Context(), env.Operator, "shop", "key", token, 0)
		wantRefusal(t, name, err, govern.CodeCredentialRefused, "key")
	}
}
