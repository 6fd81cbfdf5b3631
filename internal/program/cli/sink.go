package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/usecase/sinkcheck"
)

type sinkCommand struct {
	Check sinkCheck `cmd:"" help:"Send marked test proposals to a sink, and report what it gets wrong."`
}

type sinkCheck struct {
	URL              string        `arg:"" help:"The sink's URL."`
	Env              string        `required:"" help:"The variable that holds the sink's key." placeholder:"NAME"`
	SigningSecretEnv *string       `help:"The variable that holds the signing secret. It adds the signature checks." placeholder:"NAME"`
	Tenants          []string      `default:"govern-check-a,govern-check-b" help:"Two host tenants that the sink takes proposals for." placeholder:"A,B"`
	Timeout          time.Duration `default:"15s" help:"How long the sink has for each answer."`
}

func (sinkCheck) Help() string {
	return "The sink is left with about a dozen records of the kind " + sinkcheck.Marker + ". " +
		"Like a worker, the check goes through GOVERN_EGRESS_PROXY if that is set.\n\nExample:\n\n" +
		"\tgovern sink check http://127.0.0.1:8081/api/tonetify/action-proposals --env HOST_TONETIFY_API_KEY"
}

func (c sinkCheck) Run(s *session) error {
	options, err := c.options(s)
	if err != nil {
		return err
	}
	report, err := sinkcheck.Run(s.ctx, options)
	if err != nil {
		return err
	}
	if err := s.show(report, func() { showSinkReport(s, report) }); err != nil {
		return err
	}
	if failed := len(report.With(sinkcheck.Failed)); failed > 0 {
		return fmt.Errorf("the sink failed %d of %d checks", failed, len(report.Results))
	}
	return nil
}

func (c sinkCheck) options(s *session) (options sinkcheck.Options, err error) {
	if len(c.Tenants) != len(options.Tenants) {
		return options, govern.Invalid("--tenants", "must name exactly two")
	}
	options = sinkcheck.Options{URL: c.URL, Tenants: [2]string(c.Tenants), Timeout: c.Timeout}
	if c.SigningSecretEnv != nil {
		// An unset variable must not quietly skip the checks that were asked for.
		if options.SigningSecret = strings.TrimSpace(s.Getenv(*c.SigningSecretEnv)); options.SigningSecret == "" {
			return options, govern.Invalid("the variable named by --signing-secret-env", "is empty")
		}
	}
	if options.Proxy, err = config.EgressProxy(s.Getenv); err != nil {
		return options, err
	}
	options.Key, err = govern.ReadHostKey("the variable named by --env", s.Getenv(c.Env))
	return options, err
}

func showSinkReport(s *session, report sinkcheck.Report) {
	for _, result := range report.Results {
		name := strings.ReplaceAll(string(result.Check), "_", " ")
		switch result.Verdict {
		case sinkcheck.Passed:
			s.say("ok    %s", name)
		case sinkcheck.Skipped:
			s.say("skip  %s (%s)", name, result.Detail)
		case sinkcheck.Failed:
			s.say("FAIL  %s", name)
			s.say("      Seen: %s", result.Detail)
			s.say("      Mend: %s", result.Mend)
		}
	}
	s.say("%d passed, %d failed, %d skipped.",
		len(report.With(sinkcheck.Passed)), len(report.With(sinkcheck.Failed)), len(report.With(sinkcheck.Skipped)))
}
