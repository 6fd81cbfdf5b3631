package cli

import (
	"errors"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/timeline"
	"github.com/tonetify/govern/internal/program/dev"
)

type devCommand struct {
	Dir      string `help:"The folder for its data, keys, settings and log." default:".govern"`
	HostPort uint16 `help:"The example host's port; 0 is any free one." default:"8081"`
}

func (devCommand) Help() string {
	return "It starts the API on GOVERN_API_ADDR, a worker and an example host, takes one proposal from proposed to executed, " +
		"and runs until Ctrl-C. It starts a private PostgreSQL too, unless DATABASE_URL names a database that is empty or that it has used before.\n\n" +
		"Examples:\n\n\tgovern dev\n\tGOVERN_API_ADDR=127.0.0.1:9090 govern dev --host-port 9091"
}

func (c devCommand) Run(s *session) (err error) {
	s.remark("Starting Govern and an example host…")
	stack, err := dev.Start(s.ctx, dev.Options{Dir: c.Dir, HostPort: c.HostPort, Getenv: s.Getenv})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()

	trace, err := stack.Demonstrate(s.ctx)
	if err != nil {
		return err
	}
	if err := s.show(stack, func() { s.showDemonstration(stack, trace) }); err != nil {
		return err
	}
	return stack.Wait(s.ctx)
}

func (s *session) showDemonstration(stack *dev.Stack, trace *govern.Trace) {
	s.say("")
	s.say("An agent proposed a refund, and a reviewer accepted it:")
	s.say("")
	s.briefTimeline(timeline.Of(trace))
	for _, line := range []string{
		"",
		"That one is " + string(trace.Proposal.Status) + ". Another is waiting for you.",
		"",
		"  Review it  " + stack.HostURL + "/",
		"  Console    " + stack.APIURL + "/console",
		"             sign in with " + stack.AdminKey,
		"  CLI, curl  run `source " + stack.EnvFile + "` in another shell, for the settings and keys",
		"  Log        " + stack.LogFile,
		"",
		"Propose one more:",
		"",
		"  " + stack.Curl(),
		"",
		"Ctrl-C stops everything.",
	} {
		s.say("%s", line)
	}
}
