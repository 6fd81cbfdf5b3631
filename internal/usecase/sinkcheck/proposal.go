package sinkcheck

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

// Marker is the kind, host, profile and workspace of every test proposal, so
// that a host can find and delete their records.
const Marker = "govern_sink_check"

// lifetime is short, so that a host which heeds expires_at tidies up by itself.
const lifetime = 10 * time.Minute

// proposal makes up a proposal for the first tenant or the second. It requires a
// permit, which nobody can get: Govern has no record of it.
func (s *session) proposal(tenant int) *govern.Message {
	id, now, slug, empty := govern.NewID(), time.Now(), s.options.Tenants[tenant], jsontext.Value("{}")
	return &govern.Message{
		ID: id, IdempotencyKey: Marker + "-" + id.String(), Host: Marker,
		Substance: govern.Substance{
			Kind: Marker, Profile: Marker,
			RuntimeContext: govern.RuntimeContext{
				Workspace: Marker, HostTenant: slug,
				HostContext: strictjson.Object{{Name: "organization_slug", Value: strictjson.Quote(slug)}}.JSON(),
			},
			Display: display("This tests the connection from Govern. There is nothing to review, and its record can be deleted."),
			Payload: empty, ContextSnapshot: empty, ReviewPayload: empty,
		},
		PermitRequired: true, CreatedAt: now, ExpiresAt: now.Add(lifetime),
	}
}

func display(body string) jsontext.Value {
	return strictjson.Object{
		{Name: "title", Value: strictjson.Quote("[TEST] Govern sink check")},
		{Name: "body", Value: strictjson.Quote(body)},
	}.JSON()
}
