package cli

import "github.com/tonetify/govern/internal/govern"

// pageFlags are the flags of every list that can grow long.
type pageFlags struct {
	Limit  int    `default:"100" help:"The most to show, up to 1000."`
	Cursor string `help:"Go on from an earlier page." placeholder:"CURSOR"`
}

func (f pageFlags) paging() govern.Paging { return govern.Paging{Limit: f.Limit, Cursor: f.Cursor} }

// showPage prints a page as JSON, or as a table with a row for each item.
func showPage[T any](s *session, page govern.Page[T], heading []string, ifEmpty string, row func(T) []string) error {
	return s.show(page, func() {
		rows := make([][]string, len(page.Data))
		for i, item := range page.Data {
			rows[i] = row(item)
		}
		s.table(heading, rows, ifEmpty)
		if page.NextCursor != nil {
			s.remark("There are more: add --cursor %s", *page.NextCursor)
		}
	})
}
