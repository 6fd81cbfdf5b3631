package dev

import (
	"context"
	"slices"
	"time"

	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	// keyName labels the demonstration's keys, and by them its database.
	keyName = "govern dev"

	// The names in the example's registration and proposal.
	hostName        = "example_host"
	hostKeyVariable = "HOST_TONETIFY_API_KEY"
	profileName     = "operations_assistant"
	toolName        = "event_advisor"
	refundKind      = "refund_order"
)

// register does what an operator does for a new host, or as much of it as an
// earlier run has not, and returns the host's signing secret.
func (s *Stack) register(ctx context.Context, home *folder) (signingSecret string, err error) {
	r := s.api.Registry
	if s.operator, err = r.Operator(ctx, "default", keyName); err != nil {
		return "", err
	}
	if s.AdminKey, err = s.liveKey(ctx, home.keys.Admin, govern.KeyRequest{Role: govern.RoleAdmin}); err != nil {
		return "", err
	}
	if s.AgentKey, err = s.liveKey(ctx, home.keys.Agent, govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{toolName}}); err != nil {
		return "", err
	}
	home.keys.Admin, home.keys.Agent = s.AdminKey, s.AgentKey
	if err := home.saveKeys(); err != nil {
		return "", err
	}

	if _, err := r.Import(ctx, s.operator, examples.Registration(s.HostURL), registry.ImportOptions{
		Env: map[string]string{hostKeyVariable: home.keys.Host}, Host: hostName, Overlap: new(time.Duration(0)),
	}); err != nil {
		return "", err
	}
	if _, err := r.RequirePermits(ctx, s.operator, hostName, true, nil); err != nil {
		return "", err
	}
	if err := s.grantRefunds(ctx); err != nil {
		return "", err
	}
	return r.SigningSecret(ctx, s.operator, hostName, false)
}

// liveKey returns the saved token if it still works, and otherwise a new one.
func (s *Stack) liveKey(ctx context.Context, saved string, request govern.KeyRequest) (string, error) {
	if _, err := s.api.Registry.Authenticate(ctx, saved); govern.CodeOf(err) != govern.CodeUnauthenticated {
		return saved, err
	}
	request.Name = keyName
	issued, err := s.api.Registry.CreateKey(ctx, s.operator, request)
	return issued.Token, err
}

func (s *Stack) grantRefunds(ctx context.Context) error {
	grants, err := s.api.Permits.Grants(ctx, s.operator, govern.Paging{})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(grants.Data, func(g *govern.Grant) bool {
		unlimited := g.MaxPermits == nil && g.Profile == nil && g.HostTenant == nil
		return unlimited && g.Live(time.Now()) && g.Host == hostName && slices.Contains(g.Kinds, refundKind)
	}) {
		return nil
	}
	_, err = s.api.Permits.CreateGrant(ctx, s.operator, govern.GrantRequest{Host: hostName, Kinds: []string{refundKind}})
	return err
}
