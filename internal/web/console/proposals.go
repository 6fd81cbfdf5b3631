package console

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

// filterField is one of the list's filters, under the name that the API gives it.
type filterField struct{ Name, Label, Type, Value string }

type proposalList struct {
	listing[govern.Listing]
	Search   string
	Status   govern.Status
	Statuses []govern.Status
	Fields   []filterField
	Narrowed bool // by one of Fields
}

func listProposals(v *visit) error {
	list := proposalList{Search: v.param("q"), Status: govern.Status(v.param("status")), Statuses: govern.Statuses}
	field := func(name, label, inputType string) string {
		value := v.param(name)
		list.Fields = append(list.Fields, filterField{name, label, inputType, value})
		list.Narrowed = list.Narrowed || value != ""
		return value
	}
	filter := govern.Filter{
		Status:         list.Status,
		Host:           field("host", "Host", "text"),
		Profile:        field("bot_profile_id", "Profile", "text"),
		Kind:           field("kind", "Kind", "text"),
		HostTenant:     field("host_tenant", "Host tenant", "text"),
		IdempotencyKey: field("idempotency_key", "Idempotency key", "text"),
		HostRef:        field("host_ref", "Host reference", "text"),
	}
	timeField := func(name, label string) (time.Time, error) {
		t, err := readTime(name, field(name, label, "datetime-local"))
		if !t.IsZero() { // a browser would blank any other form, and so drop the filter from the next search
			list.Fields[len(list.Fields)-1].Value = strings.TrimSuffix(t.Format("2006-01-02T15:04:05.999"), ":00")
		}
		return t, err
	}
	var afterErr, beforeErr error
	filter.CreatedAfter, afterErr = timeField("created_after", "Created after (UTC)")
	filter.CreatedBefore, beforeErr = timeField("created_before", "Created before (UTC)")
	if err := cmp.Or(afterErr, beforeErr, govern.CheckOptionalName("the search", list.Search)); err != nil {
		return err
	}
	if id, err := uuid.Parse(list.Search); err == nil {
		if _, err := v.Proposals.Get(v.ctx, v.key, id); err == nil {
			v.redirect(proposalPath(id))
			return nil
		} else if govern.CodeOf(err) != govern.CodeNotFound { // a key or a host_ref may be a UUID too
			return err
		}
	}
	page, err := v.search(filter, list.Search)
	if err != nil {
		return err
	}
	list.listing = listingOf(v, page)
	return v.show("proposals", "Proposals", list)
}

// readTime reads a time from a link, or from a browser's date field, which has no zone and is labelled UTC.
func readTime(field, text string) (time.Time, error) {
	if t, err := govern.ParseTime(field, text+"Z"); err == nil || text == "" {
		return t, nil
	}
	return govern.ParseQueryTime(field, text)
}

// search lists the proposals within the filter that have the text, if there is one, as their key or their host_ref.
func (v *visit) search(filter govern.Filter, text string) (govern.Page[govern.Listing], error) {
	if text == "" {
		return v.Proposals.List(v.ctx, v.key, filter, v.paging())
	}
	byKey, byRef := filter, filter
	byKey.IdempotencyKey, byRef.HostRef = cmp.Or(filter.IdempotencyKey, text), cmp.Or(filter.HostRef, text)
	var pages []govern.Page[govern.Listing]
	for _, narrowed := range []govern.Filter{byKey, byRef} {
		if narrowed.IdempotencyKey != text && narrowed.HostRef != text {
			continue // the filter asks for another value
		}
		page, err := v.Proposals.List(v.ctx, v.key, narrowed, v.paging())
		if err != nil {
			return page, err
		}
		pages = append(pages, page)
	}
	return merge(pages), nil
}

// merge joins pages that start at one cursor. It ends where the first of them ends, so that the next page skips nothing.
func merge(pages []govern.Page[govern.Listing]) (merged govern.Page[govern.Listing]) {
	end := ""
	for _, page := range pages {
		merged.Data = append(merged.Data, page.Data...)
		if page.NextCursor != nil && *page.NextCursor > end {
			end, merged.NextCursor = *page.NextCursor, page.NextCursor
		}
	}
	merged.Data = slices.DeleteFunc(merged.Data, func(l govern.Listing) bool { return l.ID.String() < end })
	slices.SortFunc(merged.Data, func(a, b govern.Listing) int { return bytes.Compare(b.ID[:], a.ID[:]) })
	merged.Data = slices.CompactFunc(merged.Data, func(a, b govern.Listing) bool { return a.ID == b.ID })
	return merged
}
