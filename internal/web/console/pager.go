package console

import (
	"net/url"
	"strconv"

	"github.com/tonetify/govern/internal/govern"
)

// listing is one page of a list, with the addresses of its first and next pages where it has them.
type listing[T any] struct {
	Items       []T
	First, Next string
}

func (v *visit) paging() govern.Paging {
	return govern.Paging{Limit: pageSize, Cursor: v.param("cursor")}
}

func listingOf[T any](v *visit, page govern.Page[T]) listing[T] {
	l := listing[T]{Items: page.Data}
	if v.param("cursor") != "" {
		l.First = v.hereWith("cursor", "")
	}
	if page.NextCursor != nil {
		l.Next = v.hereWith("cursor", *page.NextCursor)
	}
	return l
}

// partOf pages a list that is in memory whole. Its cursor is a place in the list.
func partOf[T any](v *visit, all []T, size int) (listing[T], error) {
	from := 0
	if cursor := v.param("cursor"); cursor != "" {
		var err error
		if from, err = strconv.Atoi(cursor); err != nil || from < 0 {
			return listing[T]{}, govern.Invalid("cursor", "must come from a link to the next page")
		}
	}
	page := govern.Page[T]{Data: all[min(from, len(all)):]}
	if len(page.Data) > size {
		page.Data, page.NextCursor = page.Data[:size], new(strconv.Itoa(from+size))
	}
	return listingOf(v, page), nil
}

// hereWith returns this page's address with one parameter changed, and none that is empty.
func (v *visit) hereWith(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}
