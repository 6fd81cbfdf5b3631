package registry

import (
	"context"
	"fmt"
	"strconv"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// Endpoint is a binding that is ready to call.
type Endpoint struct {
	Binding  govern.Binding
	Target   hostcall.Target
	Redactor hostcall.Redactor
}

// Endpoint returns a profile's binding with its secrets, no older than the
// given version of its host. It is nil if the profile has no such binding.
func (r *Registry) Endpoint(ctx context.Context, profile govern.Scope, hostVersion int64, name string) (*Endpoint, error) {
	// An older version's entry is never asked for again, and ages out.
	key := strconv.FormatInt(profile.ProfileID, 10) + "/" + strconv.FormatInt(hostVersion, 10) + "/" + name
	return r.endpoints.get(ctx, key, func(*Endpoint) bool { return true },
		func(ctx context.Context) (*Endpoint, error) { return r.loadEndpoint(ctx, profile, hostVersion, name) })
}

func (r *Registry) loadEndpoint(ctx context.Context, profile govern.Scope, hostVersion int64, name string) (*Endpoint, error) {
	bindings, err := r.db.Hot.Bindings(ctx, profile.ProfileID)
	binding := govern.FindBinding(bindings, name)
	if binding == nil {
		return nil, err
	}
	credential, err := r.db.Hot.CredentialByID(ctx, binding.CredentialID)
	if err != nil {
		return nil, fmt.Errorf("load the binding's credential: %w", err)
	}
	target := hostcall.Target{URL: binding.URL}
	if target.Key, err = r.open(credential); err != nil {
		return nil, err
	}
	if target.SigningSecrets, err = r.signingSecrets(ctx, r.db.Hot.Store, profile.HostID); err != nil {
		return nil, err
	}
	redactor, err := r.redactorAt(ctx, profile.HostID, hostVersion)
	return &Endpoint{Binding: *binding, Target: target, Redactor: redactor}, err
}

func (r *Registry) signingSecrets(ctx context.Context, store postgres.Store, hostID int64) ([]hostcall.SigningSecret, error) {
	credentials, err := store.SigningSecrets(ctx, hostID)
	secrets := make([]hostcall.SigningSecret, len(credentials))
	for i, credential := range credentials {
		secrets[i].EndsAt = credential.EndsAt
		if secrets[i].Secret, err = r.open(credential); err != nil {
			return nil, err
		}
	}
	return secrets, err
}
