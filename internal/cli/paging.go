package cli

import "github.com/tonetify/govern/internal/govern"

// pageFlags are the flags of every list that can grow long.
type pageFlags struct {
	Limit  int    `default:"100" help:"The most to show, up to 1000."`
	Cursor string `help:"Go on from an earlier page."`
}

func (f pageFlags) paging() govern.Paging { return govern.Paging{Limit: f.Limit, Cursor: f.Cursor} }

func (s *session) moreAfter(cursor *string) {
	if cursor != nil {
		s.remark("There are more: add --cursor %s", *cursor)
	}
}
