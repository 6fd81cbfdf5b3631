package app_test

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/permits"
	"github.com/tonetify/govern/internal/usecase/proposals"

	"github.com/google/uuid"
)

// Each caller is a role and a reach. These are groups of them.
const (
	agents    = "agent agent/profile agent/tenant "
	executors = "host host/profile host/tenant host/executor "
	hosts     = executors + "host/surface "
	admins    = "admin operator "
	viewers   = "viewer viewer/host viewer/tenant "
	everyone  = agents + hosts + viewers + admins
)

// whoMay names, for every use-case, the callers that it does not refuse.
var whoMay = map[string]string{
	"Proposals.Create":         agents,
	"Proposals.Get":            everyone,
	"Proposals.Await":          everyone,
	"Proposals.LoadContent":    everyone,
	"Proposals.Trace":          everyone,
	"Proposals.List":           everyone,
	"Proposals.Feed":           everyone,
	"Proposals.Discrepancies":  everyone,
	"Proposals.Withdraw":       agents + admins,
	"Proposals.Report":         "host host/profile host/tenant host/surface",
	"Proposals.AddReceipt":     executors,
	"Proposals.Redeliver":      admins,
	"Proposals.PlanRedelivery": admins,
	"Proposals.RedeliverAll":   admins,
	"Proposals.Resolve":        admins,

	"Permits.Issue":       executors,
	"Permits.Redeem":      executors,
	"Permits.Grant":       "viewer viewer/host " + admins,
	"Permits.Grants":      "viewer viewer/host " + admins,
	"Permits.CreateGrant": admins,
	"Permits.RevokeGrant": admins,

	"Tools.Call":  agents,
	"Tools.Calls": viewers + admins,

	"Registry.ShowProfile":     agents + viewers + admins,
	"Registry.Profiles":        "viewer viewer/host " + admins,
	"Registry.Bindings":        "viewer viewer/host " + admins,
	"Registry.Import":          admins,
	"Registry.AddCredential":   admins,
	"Registry.RotateSinkKey":   admins,
	"Registry.RequirePermits":  admins,
	"Registry.SigningSecret":   admins,
	"Registry.CreateKey":       admins,
	"Registry.Keys":            admins,
	"Registry.RotateKey":       admins,
	"Registry.RevokeKey":       admins,
	"Registry.CreateWorkspace": "operator",
	"Registry.Workspaces":      "operator",
	"Registry.Reencrypt":       "operator",

	"Status.Report":     "viewer viewer/host " + admins,
	"Status.Activity":   "viewer viewer/host " + admins,
	"Registry.AuditLog": "viewer " + admins,
}

// withoutCaller are the methods that no way in calls for a key. They find out who is calling, or serve Govern's own work.
var withoutCaller = []string{
	"Registry.Authenticate", "Registry.Operator", "Registry.SignIn", "Registry.SessionKey", "Registry.SignOut",
	"Registry.Profile", "Registry.CachedProfile", "Registry.Endpoint", "Registry.Redactor", "Registry.CallersRedactor",
	"Status.Gauges", "Retention.Prune", "Retention.Run",
}

// useCases finds every exported method of the app's services.
func useCases(env *governtest.Env) map[string]reflect.Value {
	found := map[string]reflect.Value{}
	for field, service := range reflect.ValueOf(env.App).Elem().Fields() {
		if !field.IsExported() || slices.Contains([]string{"Config", "Log", "Metrics", "Tracer", "DB", "Ledger"}, field.Name) {
			continue
		}
		for method, bound := range service.Methods() {
			found[field.Name+"."+method.Name] = bound
		}
	}
	return found
}

func callers(env *governtest.Env) map[string]govern.Key {
	const agent, host, viewer = govern.RoleAgent, govern.RoleHost, govern.RoleViewer
	keys := map[string]govern.Key{"operator": env.Operator, "nobody": {}}
	for name, request := range map[string]govern.KeyRequest{
		"agent":         {Role: agent},
		"agent/profile": {Role: agent, Profile: "shop"},
		"agent/tenant":  {Role: agent, HostTenant: "north"},
		"host":          {Role: host, Host: "shop"},
		"host/profile":  {Role: host, Host: "shop", Profile: "shop"},
		"host/tenant":   {Role: host, Host: "shop", HostTenant: "north"},
		"host/surface":  {Role: host, Host: "shop", Writers: []govern.Writer{govern.WriterSurface}},
		"host/executor": {Role: host, Host: "shop", Writers: []govern.Writer{govern.WriterHost}},
		"viewer":        {Role: viewer},
		"viewer/host":   {Role: viewer, Host: "shop"},
		"viewer/tenant": {Role: viewer, HostTenant: "north"},
		"admin":         {Role: govern.RoleAdmin},
	} {
		key, err := env.App.Registry.Authenticate(env.T.Context(), env.Key(request))
		env.Must(err)
		keys[name] = key
	}
	return keys
}

// call gives a use-case the key, and for the rest the least that gets past its check of that key.
func call(ctx context.Context, useCase reflect.Value, key govern.Key) error {
	north := govern.RuntimeContext{HostTenant: "north"}
	samples := []any{
		ctx, key, func() {}, &govern.Proposal{}, &proposals.Redelivery{}, permits.Credential("x"),
		&govern.ProposalRequest{Substance: govern.Substance{RuntimeContext: north}},
		govern.ToolRequest{RuntimeContext: north},
		govern.Event{Status: govern.StatusAccepted, Writer: govern.WriterSurface},
	}
	var args []reflect.Value
	for parameter := range useCase.Type().Ins() {
		arg := reflect.Zero(parameter)
		if i := slices.IndexFunc(samples, func(sample any) bool { return reflect.TypeOf(sample).AssignableTo(parameter) }); i >= 0 {
			arg = reflect.ValueOf(samples[i])
		}
		args = append(args, arg)
	}
	results := useCase.Call(args)
	err, _ := reflect.TypeAssert[error](results[len(results)-1])
	return err
}

func TestEveryUseCaseDecidesWhoMay(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	keys, found := callers(env), useCases(env)
	for _, role := range govern.Roles {
		if _, tried := keys[string(role)]; !tried {
			t.Errorf("no caller has the role %s", role)
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(withoutCaller), maps.Keys(whoMay)) {
		if _, exists := found[name]; !exists {
			t.Errorf("%s is listed, and is no use-case", name)
		}
	}

	for name, useCase := range found {
		allowed, hasRow := whoMay[name]
		if !hasRow {
			if !slices.Contains(withoutCaller, name) {
				t.Errorf("%s has no row in whoMay", name)
			}
			continue
		}
		for caller, key := range keys {
			err := call(t.Context(), useCase, key)
			refused := govern.Classes[govern.CodeOf(err)] == govern.ClassForbidden
			if refused == slices.Contains(strings.Fields(allowed), caller) {
				t.Errorf("%s by %s gave %v; it is for %s", name, caller, err, allowed)
			}
		}
	}
}

func TestUseCasesRefuseWhatNoWayInWouldPassOn(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id := uuid.MustParse(env.Host("shop", nil).Propose())
	keys, ctx := callers(env), t.Context()
	south := govern.RuntimeContext{HostTenant: "south"}

	_, adminKey := env.App.Registry.CreateKey(ctx, keys["admin"], govern.KeyRequest{Role: govern.RoleAdmin})
	_, adminSecret := env.App.Registry.RotateKey(ctx, keys["admin"], keys["admin"].ID, 0)
	_, governsFact := env.App.Proposals.Report(ctx, keys["host"], id, govern.Event{Status: govern.StatusDelivered, Writer: govern.WriterTonetify})
	_, _, proposal := env.App.Proposals.Create(ctx, keys["agent/tenant"], &govern.ProposalRequest{Substance: govern.Substance{RuntimeContext: south}})
	_, toolCall := env.App.Tools.Call(ctx, keys["agent/tenant"], "shop", "advisor", govern.ToolRequest{RuntimeContext: south})
	for what, err := range map[string]error{
		"an admin key": adminKey, "an admin's secret": adminSecret, "a fact of Govern's": governsFact,
		"another tenant's proposal": proposal, "another tenant's tool call": toolCall,
	} {
		if govern.Classes[govern.CodeOf(err)] != govern.ClassForbidden {
			t.Errorf("%s gave %v, want a refusal", what, err)
		}
	}
}
