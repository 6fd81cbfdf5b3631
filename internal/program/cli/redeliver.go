package cli

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/proposals"
)

const progressInterval = time.Second

type redeliverCommand struct {
	Host   string          `required:"" help:"The host whose proposals to send." placeholder:"NAME"`
	Status []govern.Status `help:"Any of proposed, failed and delivered. By default the first two: what the host has not acknowledged." placeholder:"STATUS"`
	Since  timeFlag        `help:"Only those created since a time in RFC 3339, or this long ago." placeholder:"TIME"`
	DryRun bool            `help:"Count them, and send nothing."`
	Yes    bool            `short:"y" help:"Do not ask."`
}

func (redeliverCommand) Help() string {
	return "Each gets the same bytes as before, now, with a new retry window. One that is decided or past its expires_at is never sent. " +
		"It is safe to interrupt and to repeat.\n\nExamples:\n\n" +
		"\tgovern redeliver --host example_host --status failed\n" +
		"\tgovern redeliver --host example_host --status delivered --since 6h --dry-run"
}

func (c redeliverCommand) Run(s *session) error {
	// An unset shell variable must not turn one filter into another.
	if c.Status != nil && len(c.Status) == 0 {
		return govern.Invalid("--status", "must not be empty")
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	plan, err := a.Proposals.PlanRedelivery(s.ctx, operator, proposals.RedeliveryFilter{Host: c.Host, Statuses: c.Status, Since: time.Time(c.Since)})
	if err != nil {
		return err
	}
	matched := fmt.Sprintf("Found %s of %s with %s.", count(plan.Matched, "proposal"), plan.Host, plan.Filter())
	if c.DryRun || plan.Matched == 0 {
		return s.show(plan, func() { s.say("%s Nothing was sent.", matched) })
	}
	s.remark("%s", matched)
	if !c.Yes {
		if err := s.confirm("Send again?"); err != nil {
			return err
		}
	}

	var reported time.Time
	err = a.Proposals.RedeliverAll(s.ctx, operator, plan, func() {
		if plan.Redelivered < plan.Matched && time.Since(reported) >= progressInterval {
			s.remark("%d of %d…", plan.Redelivered, plan.Matched)
			reported = time.Now()
		}
	})
	if err != nil {
		return fmt.Errorf("stopped after %d of %d; it is safe to run again: %w", plan.Redelivered, plan.Matched, err)
	}
	return s.showRedelivery(plan)
}

func (s *session) showRedelivery(plan *proposals.Redelivery) error {
	err := s.show(plan, func() {
		s.say("Queued %s. `govern status` shows the backlog as it drains.", count(plan.Redelivered, "proposal"))
		if moved := plan.Matched - plan.Redelivered - plan.Locked; moved > 0 {
			s.say("Left %d alone that had changed status or expired meanwhile.", moved)
		}
	})
	if plan.Locked > 0 {
		return govern.Errorf(govern.CodeUnavailable, "could not queue %s, locked by another transaction; end that (`govern doctor` names a long one), and run this again",
			count(plan.Locked, "proposal"))
	}
	return err
}

// confirm refuses unless a person at a terminal says yes.
func (s *session) confirm(question string) error {
	if !s.Interactive {
		return govern.Errorf(govern.CodeConfirmationRequired, "standard input is not a terminal, so nobody can be asked; add --yes to go on")
	}
	fmt.Fprint(s.Err, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() { // a read cannot be cancelled, and Ctrl-C must not wait for Enter
		answer, _ := bufio.NewReader(s.In).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-s.ctx.Done():
	}
	return govern.Errorf(govern.CodeConfirmationRequired, "not confirmed; nothing was changed")
}
