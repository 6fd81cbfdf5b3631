package cli

import (
	"fmt"

	"github.com/tonetify/govern/internal/usecase/doctor"
)

var verdictLabels = map[doctor.Verdict]string{
	doctor.Passed: "ok", doctor.Warned: "WARN", doctor.Failed: "FAIL", doctor.Skipped: "skip",
}

type doctorCommand struct{}

func (doctorCommand) Help() string {
	return "It changes nothing, and exits with 1 if a check fails. A warning does not count.\n\nExample:\n\n\tgovern doctor"
}

func (doctorCommand) Run(s *session) error {
	findings := doctor.Diagnose(s.ctx, s.Getenv)
	err := s.show(struct {
		Checks []doctor.Finding `json:"checks"`
	}{findings}, func() {
		for _, f := range findings {
			s.say("%-4s  %-15s  %s", verdictLabels[f.Verdict], f.Check, f.Detail)
			if f.Mend != "" {
				s.say("%21s  %s", "", f.Mend)
			}
		}
	})
	failed := 0
	for _, f := range findings {
		if f.Verdict == doctor.Failed {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(findings))
	}
	return err
}
