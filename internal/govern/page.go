package govern

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// Page is a run of items, newest first. NextCursor is nil on the last page.
type Page[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"next_cursor"`
}

// Paging asks for one page.
type Paging struct {
	Limit  int // zero is DefaultPageSize
	Cursor string
}

// Size returns how many items the page may have.
func (p Paging) Size() (int, error) {
	if p.Limit < 0 || p.Limit > MaxPageSize {
		return 0, Invalid("limit", "must be from 1 to %d", MaxPageSize)
	}
	return cmp.Or(p.Limit, DefaultPageSize), nil
}

// Bounds returns the page's size, and the id that all its items are below.
func (p Paging) Bounds() (size int, below uuid.UUID, err error) {
	below = uuid.Max
	if p.Cursor != "" {
		if below, err = uuid.Parse(p.Cursor); err != nil {
			return 0, below, errBadCursor()
		}
	}
	size, err = p.Size()
	return size, below, err
}

// PageOf makes a page of size items. The caller fetches one more, to learn whether another page follows.
func PageOf[T any](items []T, size int, id func(T) uuid.UUID) Page[T] {
	if len(items) <= size {
		return Page[T]{Data: items}
	}
	return Page[T]{Data: items[:size], NextCursor: new(id(items[size-1]).String())}
}

// Listing is a proposal in a list, with what a person needs to tell it from the others.
type Listing struct {
	Proposal
	Title, Host, Profile string
}

// Filter selects proposals. Zero fields select all.
type Filter struct {
	Status                                                   Status
	Kind, Profile, Host, HostTenant, HostRef, IdempotencyKey string
	CreatedAfter, CreatedBefore                              time.Time
}

// Check refuses values that no proposal could have.
func (f Filter) Check() error {
	if f.Status != "" {
		if _, err := ParseStatus("status", string(f.Status)); err != nil {
			return err
		}
	}
	return cmp.Or(
		CheckOptionalName("kind", f.Kind), CheckOptionalName("bot_profile_id", f.Profile), CheckOptionalName("host", f.Host),
		CheckOptionalName("host_tenant", f.HostTenant), CheckOptionalName("host_ref", f.HostRef),
		CheckOptionalName("idempotency_key", f.IdempotencyKey),
	)
}

// FirstIDAt returns the lowest id that could be made at or after t.
func FirstIDAt(t time.Time) uuid.UUID {
	var id uuid.UUID
	ms := max(0, t.Add(time.Millisecond-1).UnixMilli())
	binary.BigEndian.PutUint64(id[:], uint64(ms)<<16)
	return id
}

// FeedCursor is the place of an event in the feed. The zero value is the beginning.
type FeedCursor struct {
	Position   int64 // of the transaction that wrote it
	ProposalID uuid.UUID
	Sequence   int32
}

// ParseFeedCursor reads what String wrote.
func ParseFeedCursor(text string) (FeedCursor, error) {
	var c FeedCursor
	if text == "" {
		return c, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != binary.Size(c) {
		return c, errBadCursor()
	}
	_, err = binary.Decode(raw, binary.BigEndian, &c)
	return c, err
}

func (c FeedCursor) String() string {
	raw, _ := binary.Append(nil, binary.BigEndian, c) // its size is fixed, so this cannot fail
	return base64.RawURLEncoding.EncodeToString(raw)
}

func errBadCursor() error { return Invalid("cursor", "must be a next_cursor from an earlier page") }
