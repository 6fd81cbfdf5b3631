package govern

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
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
	HostTenant  *strictjson.ID `json:"host_organization_slug"`
}

// resolve checks the context against the key, and puts the tenant in both of its places.
// A tenant's key need not name it.
func (sent sentContext) resolve(key Key) (RuntimeContext, error) {
	if sent.Workspace != nil && *sent.Workspace != key.Workspace {
		return RuntimeContext{}, FieldErrorf(CodeWorkspaceMismatch, "runtime_context.organization_slug",
			"is not this key's workspace, %q; the host's tenant goes in %s", key.Workspace, tenantField)
	}
	hostContext, err := objectOrEmpty("runtime_context.host_context", sent.HostContext)
	if err != nil {
		return RuntimeContext{}, err
	}
	var written struct {
		Tenant jsontext.Value `json:"organization_slug"`
	}
	var inside *strictjson.ID
	if err = decode(hostContext, "runtime_context.host_context", &written); strictjson.Present(written.Tenant) {
		err = decode(written.Tenant, tenantField, &inside)
	}
	tenant, tenantErr := givenName(tenantField, inside)
	beside, besideErr := givenName("runtime_context.host_organization_slug", sent.HostTenant)
	if err := cmp.Or(err, tenantErr, besideErr); err != nil {
		return RuntimeContext{}, err
	}
	if tenant != "" && beside != "" && beside != tenant {
		return RuntimeContext{}, FieldErrorf(CodeHostTenantConflict, "runtime_context.host_organization_slug",
			"differs from %s; send one, or make them equal", tenantField)
	}
	tenant = cmp.Or(tenant, beside, key.Reach.HostTenant)
	if err := key.MayActFor(tenant); err != nil {
		return RuntimeContext{}, err
	}
	// However the tenant came, even as a number, the host and the fingerprint see the same string in the context.
	if tenant != "" && written.Tenant.Kind() != jsontext.KindString {
		var members strictjson.Object
		if err := decode(hostContext, "runtime_context.host_context", &members); err != nil {
			return RuntimeContext{}, err
		}
		hostContext = withTenant(members, tenant)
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
