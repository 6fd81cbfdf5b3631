package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/registry"
)

type importCommand struct {
	File    string         `arg:"" help:"The registration envelope, or - for standard input."`
	Env     []string       `help:"A variable that the file's api_key_env may name. Its value is sent to the host." placeholder:"NAME"`
	Host    string         `help:"Agree to give this existing host a new profile, or to change its bindings." placeholder:"NAME"`
	Overlap *time.Duration `help:"When a sink's key is replaced: how long the old one still authenticates callbacks; 0 after a leak." placeholder:"24h"`
	DryRun  bool           `help:"Show what would change, and change nothing."`
}

func (importCommand) Help() string {
	return "Examples:\n\n\tgovern import registration.json --env HOST_TONETIFY_API_KEY\n" +
		"\tgovern import registration.json --env NEW_KEY --host example_host --overlap 24h"
}

func (c importCommand) Run(s *session) error {
	file, err := c.read(s)
	if err != nil {
		return err
	}
	options := registry.ImportOptions{Env: map[string]string{}, Host: c.Host, Overlap: c.Overlap, DryRun: c.DryRun}
	for _, name := range c.Env {
		options.Env[name] = s.Getenv(name)
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	plan, err := a.Registry.Import(s.ctx, operator, file, options)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return s.show(plan, func() {
		verb := "is"
		if plan.DryRun {
			verb = "would be"
		}
		s.say("The profile %s of host %s %s %s.", plan.Profile, plan.Host, verb, plan.Outcome)
		for _, change := range plan.Changes {
			s.say("  - %s", change)
		}
		if plan.Outcome == govern.ImportReplaced {
			s.say("%d deliveries wait, and follow the sink's URL and key.", plan.Waiting)
		}
		if plan.DryRun && plan.NeedsHost {
			s.say("It needs --host %s.", plan.Host)
		}
		if plan.DryRun && plan.NeedsOverlap {
			s.say("It needs --overlap.")
		}
	})
}

// read stops one byte past the limit, which is enough to be refused for.
func (c importCommand) read(s *session) ([]byte, error) {
	source := s.In
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return nil, govern.Errorf(govern.CodeInvalidRequest, "%v", err)
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, govern.MaxRegistrationBytes+1))
}
