package proposals

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

const (
	// FeedNow is the cursor for the end of the feed.
	FeedNow = "now"

	// An event can be announced while an older transaction still holds the feed
	// back. The reader then looks again after this pause, and twice it, and so on.
	firstFeedPoll = 5 * time.Millisecond
	lastFeedPoll  = time.Second
)

// Await returns the proposal once its status is none of the given ones or a
// receipt has come, and otherwise as it is when the wait ends.
func (s *Service) Await(ctx context.Context, key govern.Key, id uuid.UUID, wait time.Duration, while []govern.Status) (*govern.Proposal, error) {
	if err := key.May(govern.ReadProposals); err != nil {
		return nil, err
	}
	read := func(ctx context.Context) (*govern.Proposal, error) { return s.Get(ctx, key, id) }
	if wait == 0 {
		return deadline.Promptly(ctx, read)
	}
	end := time.Now().Add(wait)
	watch := s.ledger.Watch(ledger.ProposalTopic(id))
	defer watch.Stop()
	for receipts := -1; ; {
		proposal, err := deadline.Promptly(ctx, read)
		if err != nil || !slices.Contains(while, proposal.Status) || receipts >= 0 && proposal.Receipts > receipts {
			return proposal, err
		}
		receipts = proposal.Receipts
		if again, _ := watch.Wait(ctx, end, 0); !again {
			return proposal, nil
		}
	}
}

// Feed returns the events within the key's reach that follow a cursor, and waits for some if there are none.
func (s *Service) Feed(ctx context.Context, key govern.Key, paging govern.Paging, wait time.Duration) (page govern.Page[govern.Event], _ error) {
	end := time.Now().Add(wait)
	size, err := paging.Size()
	if err = cmp.Or(key.May(govern.ReadProposals), err); err != nil {
		return page, err
	}
	var cursor govern.FeedCursor
	if paging.Cursor == FeedNow {
		cursor, err = deadline.Promptly(ctx, func(ctx context.Context) (govern.FeedCursor, error) { return s.db.FeedEnd(ctx, key.Reach) })
	} else {
		cursor, err = govern.ParseFeedCursor(paging.Cursor)
	}
	if err != nil {
		return page, err
	}
	read := func(ctx context.Context) (page govern.Page[govern.Event], err error) {
		page.Data, cursor, err = s.db.Feed(ctx, key.Reach, cursor, size)
		page.NextCursor = new(cursor.String())
		if len(page.Data) == 0 {
			return page, err
		}
		return postgres.Confirmed(ctx, s.db, page, err)
	}
	if wait == 0 {
		return deadline.Promptly(ctx, read)
	}

	watch := s.ledger.Watch(ledger.FeedTopic(key.Reach))
	defer watch.Stop()
	// What was announced just before the watch began may be held back too, so the polls start at once.
	for poll := 10 * firstFeedPoll; ; {
		if page, err = deadline.Promptly(ctx, read); err != nil || len(page.Data) > 0 {
			return page, err
		}
		again, signalled := watch.Wait(ctx, end, poll)
		switch {
		case !again:
			return page, nil
		case signalled:
			poll = firstFeedPoll
		case poll < lastFeedPoll:
			poll *= 2
		default:
			poll = 0
		}
	}
}
