package console

import (
	"context"

	"github.com/tonetify/govern/internal/govern"
)

func listGrants(v *visit) error { return showList(v, "grants", "Grants", v.Permits.Grants) }

func listToolCalls(v *visit) error { return showList(v, "tool-calls", "Tool calls", v.Tools.Calls) }

func listAudit(v *visit) error { return showList(v, "audit", "Audit log", v.Registry.AuditLog) }

// showList shows a page of a use-case's list just as it comes.
func showList[T any](v *visit, name, title string, list func(context.Context, govern.Key, govern.Paging) (govern.Page[T], error)) error {
	page, err := list(v.ctx, v.key, v.paging())
	if err != nil {
		return err
	}
	return v.show(name, title, listingOf(v, page))
}
