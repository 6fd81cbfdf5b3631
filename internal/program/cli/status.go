package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/usecase/status"
)

// maxAdvice keeps the table on the screen when an outage troubles every host at once.
const maxAdvice = 5

type statusCommand struct {
	Check bool `help:"Exit with 1 if a host is in trouble or no worker is alive."`
}

func (statusCommand) Help() string {
	return "Hosts in trouble come first.\n\nExamples:\n\n\tgovern status\n\tgovern status --json | jq '.hosts[] | select(.health == \"down\")'"
}

func (c statusCommand) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	report, err := a.Status.Report(s.ctx, operator)
	if err != nil {
		return err
	}
	if err := s.show(report, func() { s.showStatus(report) }); err != nil || !c.Check {
		return err
	}
	if len(report.Workers) == 0 {
		return errors.New("no worker is alive")
	}
	if slices.ContainsFunc(report.Hosts, func(h status.Host) bool { return h.Health.Troubled() }) {
		return errors.New("a host is in trouble")
	}
	return nil
}

func (s *session) showStatus(report status.Report) {
	var rows [][]string
	for _, h := range report.Hosts {
		backlog, oldest, lastError := fmt.Sprint(h.Backlog), "", ""
		if h.BacklogCapped {
			backlog += "+"
		}
		if h.OldestWaitingAt != nil {
			oldest = span(report.At.Sub(*h.OldestWaitingAt))
		}
		if h.LastFailureAt != nil {
			lastError = ago(h.LastFailureAt) + ": " + h.LastError
		}
		rows = append(rows, []string{h.Name, string(h.Health), backlog, oldest, ago(h.LastSuccessAt), fmt.Sprint(h.OpenDiscrepancies), lastError})
	}
	s.table([]string{"HOST", "HEALTH", "BACKLOG", "OLDEST", "LAST SUCCESS", "DISCREPANCIES", "LAST ERROR"}, rows,
		"No hosts. Register one with `govern import`.")

	rows = nil
	for _, w := range report.Workers {
		rows = append(rows, []string{w.Name, span(time.Duration(w.PresentSeconds) * time.Second)})
	}
	s.say("")
	s.table([]string{"WORKER", "CONNECTED FOR"}, rows, "No worker is alive, so nothing is delivered. Start `worker`.")

	for _, h := range report.Hosts[:min(maxAdvice, len(report.Hosts))] {
		advice := h.Advice(s.workspace)
		if advice == nil {
			break
		}
		state := string(h.Health)
		if h.DownSince != nil {
			state = fmt.Sprintf("down for %s, with %d failed probes", span(report.At.Sub(*h.DownSince)), h.FailedProbes)
		}
		s.say("")
		s.say("%s: %s. %s", h.Name, state, advice.Text)
		s.say("    %s", advice.Command)
		for _, t := range h.FirstTroubles() {
			s.say("  %s for %s: %s: %s", t.State(), span(report.At.Sub(t.Since)), t.What(), t.LastError)
		}
		if more := h.MoreTroubles(); more > 0 {
			s.say("  and %d more, which --json lists", more)
		}
	}
}
