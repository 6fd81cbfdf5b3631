package cli

import (
	"fmt"

	"github.com/tonetify/govern/internal/govern"
)

type auditCommand struct{ pageFlags }

func (auditCommand) Help() string { return "Example:\n\n\tgovern audit --limit 20" }

func (c auditCommand) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	page, err := a.Registry.AuditLog(s.ctx, operator, c.paging())
	if err != nil {
		return err
	}
	return showPage(s, page, []string{"WHEN", "WHO", "ACTION", "SUBJECT", "DETAIL"}, "Nothing has been changed yet.",
		func(e govern.AuditEntry) []string {
			return []string{stamp(&e.At), e.Actor, e.Action, e.Subject, e.Detail}
		})
}

type toolsCommand struct {
	Calls toolsCalls `cmd:"" help:"List the calls of hosts' tools, newest first."`
}

type toolsCalls struct{ pageFlags }

func (toolsCalls) Help() string { return "Example:\n\n\tgovern tools calls --limit 20" }

func (c toolsCalls) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	page, err := a.Tools.Calls(s.ctx, operator, c.paging())
	if err != nil {
		return err
	}
	return showPage(s, page, []string{"INVOCATION", "STARTED", "HOST", "PROFILE", "TOOL", "VERSION", "TOOK", "OUTCOME", "ERROR"}, "No tool has been called.",
		func(c govern.ToolCall) []string {
			return []string{
				c.ID.String(), stamp(&c.StartedAt), c.Host, c.Profile, c.Tool, c.Version, fmt.Sprintf("%d ms", c.DurationMS), string(c.Outcome), c.Error,
			}
		})
}
