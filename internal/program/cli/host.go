package cli

import (
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tonetify/govern/internal/govern"
)

const maxKeyInputBytes = 64 << 10

type credentialCommand struct {
	Add credentialAdd `cmd:"" help:"Read a host's key from standard input, and print the credential_id for its registration."`
}

type credentialAdd struct {
	Host string `required:"" help:"The host whose key it is." placeholder:"NAME"`
}

func (credentialAdd) Help() string {
	return "Example:\n\n\tgovern credential add --host example_host < key.txt"
}

func (c credentialAdd) Run(s *session) error {
	key, err := io.ReadAll(transform.NewReader(io.LimitReader(s.In, maxKeyInputBytes), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	id, err := a.Registry.AddCredential(s.ctx, operator, c.Host, string(key))
	if err != nil {
		return err
	}
	return s.show(struct {
		ID string `json:"id"`
	}{id.String()}, func() { s.say("%s", id) })
}

type hostCommand struct {
	List           hostList           `cmd:"" help:"List the hosts, with their profiles and bindings."`
	RotateKey      hostRotateKey      `cmd:"" help:"Give a new key to every binding that uses a sink's key."`
	SigningSecret  hostSigningSecret  `cmd:"" help:"Print the secret that signs the host's deliveries."`
	RequirePermits hostRequirePermits `cmd:"" help:"Make the host's new proposals need a permit."`
}

type hostRotateKey struct {
	Host    string        `arg:"" help:"The host's name."`
	Env     string        `required:"" help:"The variable that holds the new key." placeholder:"NAME"`
	Overlap time.Duration `required:"" help:"How long the old key still authenticates callbacks; 0 after a leak." placeholder:"24h"`
}

func (hostRotateKey) Help() string {
	return "Example:\n\n\tgovern host rotate-key example_host --env NEW_KEY --overlap 24h"
}

func (c hostRotateKey) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	rebound, err := a.Registry.RotateSinkKey(s.ctx, operator, c.Host, "the variable named by --env", s.Getenv(c.Env), c.Overlap)
	if err != nil {
		return err
	}
	return s.show(struct {
		Bindings int64 `json:"bindings"`
	}{rebound}, func() {
		s.say("%d bindings use the new key. The old one authenticates callbacks for %s.", rebound, c.Overlap)
	})
}

type hostSigningSecret struct {
	Host   string `arg:"" help:"The host's name."`
	Rotate bool   `help:"Make a new secret. Deliveries carry both signatures for a day."`
}

func (hostSigningSecret) Help() string {
	return "Example:\n\n\texport HOST_SIGNING_SECRET=$(govern host signing-secret example_host)"
}

func (c hostSigningSecret) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	secret, err := a.Registry.SigningSecret(s.ctx, operator, c.Host, c.Rotate)
	if err != nil {
		return err
	}
	return s.show(struct {
		Secret string `json:"signing_secret"`
	}{secret}, func() { s.say("%s", secret) })
}

type hostRequirePermits struct {
	Host   string   `arg:"" help:"The host's name."`
	Except []string `xor:"off" help:"Kinds that need none. They replace the earlier exceptions." placeholder:"KIND"`
	Off    bool     `xor:"off" help:"Stop requiring permits."`
}

func (hostRequirePermits) Help() string {
	return "Example:\n\n\tgovern host require-permits example_host --except add_note,send_reminder"
}

func (c hostRequirePermits) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	host, err := a.Registry.RequirePermits(s.ctx, operator, c.Host, !c.Off, c.Except)
	if err != nil {
		return err
	}
	return s.show(host, func() { s.say("New proposals for %s %s.", host.Name, permitRule(host)) })
}

func permitRule(host govern.Host) string {
	switch {
	case !host.RequirePermits:
		return "need no permit"
	case len(host.PermitExceptions) == 0:
		return "need a permit"
	}
	return "need a permit, except " + strings.Join(host.PermitExceptions, ", ")
}
