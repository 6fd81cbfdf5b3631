package govern

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/strictjson"
)

const tenantField = "runtime_context.host_context.organization_slug"

// RuntimeContext keeps two identities apart: Govern's workspace and the host's own tenant.
type RuntimeContext struct {
	Workspace   string         `json:"organization_slug"`
	HostContext jsontext.Value `json:"host_context"`
	HostTenant  string         `json:"host_organization_slug"`
}

// sentContext is a runtime context as an agent sends it.
type sentContext struct {
	Workspace   *string        `json:"organization_slug"`
	HostContext jsontext.Value `json:"host_context"`
	HostTenant  *string        `json:"host_organization_slug"`
}

// resolve checks the context against the key, and puts the tenant in both of its places.
func (sent sentContext) resolve(key Key) (RuntimeContext, error) {
	if sent.Workspace != nil && *sent.Workspace != key.Workspace {
		return RuntimeContext{}, FieldErrorf(CodeWorkspaceMismatch, "runtime_context.organization_slug",
			"is not this key's workspace, %q; the host's tenant goes in %s", key.Workspace, tenantField)
	}
	hostContext, err := objectOrEmpty("runtime_context.host_context", sent.HostContext)
	if err != nil {
		return RuntimeContext{}, err
	}
	var inside struct {
		Tenant *string `json:"organization_slug"`
	}
	if err := decode(hostContext, "runtime_context.host_context", &inside); err != nil {
		return RuntimeContext{}, err
	}
	tenant, tenantErr := givenName(tenantField, inside.Tenant)
	beside, besideErr := givenName("runtime_context.host_organization_slug", sent.HostTenant)
	if err := cmp.Or(tenantErr, besideErr); err != nil {
		return RuntimeContext{}, err
	}
	switch {
	case tenant == "" && beside != "":
		var members strictjson.Object
		if err := decode(hostContext, "runtime_context.host_context", &members); err != nil {
			return RuntimeContext{}, err
		}
		tenant, hostContext = beside, withTenant(members, beside)
	case beside != "" && beside != tenant:
		return RuntimeContext{}, FieldErrorf(CodeHostTenantConflict, "runtime_context.host_organization_slug",
			"differs from %s; send one, or make them equal", tenantField)
	}
	return RuntimeContext{Workspace: key.Workspace, HostContext: hostContext, HostTenant: tenant}, nil
}

func withTenant(hostContext strictjson.Object, tenant string) jsontext.Value {
	if tenant != "" {
		hostContext.Set("organization_slug", strictjson.Quote(tenant))
	}
	return hostContext.JSON()
}

func (c RuntimeContext) render() jsontext.Value {
	tenant := jsontext.Value("null")
	if c.HostTenant != "" {
		tenant = strictjson.Quote(c.HostTenant)
	}
	return strictjson.Object{
		{Name: "organization_slug", Value: strictjson.Quote(c.Workspace)},
		{Name: "host_context", Value: c.HostContext},
		{Name: "host_organization_slug", Value: tenant},
	}.JSON()
}
