package console

import (
	"bytes"
	"cmp"
	"slices"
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
	var afterErr, beforeErr error
	filter.CreatedAfter, afterErr = readTime("created_after", field("created_after", "Created after (UTC)", "datetime-local"))
	filter.CreatedBefore, beforeErr = readTime("created_before", field("created_before", "Created before (UTC)", "datetime-local"))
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

// readTime reads what a browser's date field sends, as UTC.
func readTime(field, text string) (time.Time, error) {
	t, err := time.Parse("2006-01-02T15:04", text)
	if err != nil && text != "" {
		return t, govern.Invalid(field, "must be a time in UTC, such as 2027-01-02T09:30")
	}
	return t, nil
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
