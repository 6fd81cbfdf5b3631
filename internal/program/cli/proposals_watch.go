package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/govern/timeline"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/proposals"
)

// watchPoll is how soon a watch sees what wakes nobody, such as a failed attempt or the database's return.
const watchPoll = time.Second

type proposalsWatch struct {
	ID     *string    `arg:"" optional:"" help:"Follow only this proposal, until it is executed, rejected or expired."`
	Cursor filterText `xor:"start" help:"Go on from where an earlier watch stopped." placeholder:"CURSOR"`
	All    bool       `xor:"start" help:"Start at the beginning of the feed, not now."`
}

func (proposalsWatch) Help() string {
	return "It runs until Ctrl-C. With --json, each line is one item of the feed.\n\nExamples:\n\n" +
		"\tgovern proposals watch\n\tgovern proposals watch 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55\n" +
		"\tgovern proposals watch --json | jq 'select(.status == \"rejected\")'"
}

func (c proposalsWatch) Run(s *session) (err error) {
	switch {
	case c.ID == nil:
		err = c.followFeed(s)
	case c.Cursor != "" || c.All:
		return govern.Invalid("--cursor and --all", "are for the feed; one proposal is always shown from its beginning")
	default:
		err = followProposal(s, proposalArg{*c.ID})
	}
	if s.ctx.Err() != nil {
		return nil //nolint:nilerr // Ctrl-C is how a watch ends
	}
	return err
}

func (c proposalsWatch) followFeed(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	paging := govern.Paging{Cursor: string(c.Cursor)}
	if !c.All {
		paging.Cursor = cmp.Or(paging.Cursor, proposals.FeedNow)
	}
	// The first read does not wait, so that "now" is a fixed place before the watch says that it has begun.
	for wait := time.Duration(0); s.ctx.Err() == nil; wait = govern.MaxWait {
		page, err := patiently(s, func(ctx context.Context) (govern.Page[govern.Event], error) {
			return a.Proposals.Feed(ctx, operator, paging, wait)
		})
		if err != nil {
			return err
		}
		if wait == 0 {
			s.remark("Watching. Ctrl-C stops.")
			defer func() { s.remark("To go on from here, add --cursor %s", paging.Cursor) }()
		}
		for _, event := range page.Data {
			if err := s.showEvent(event); err != nil {
				return err
			}
		}
		paging.Cursor = *page.NextCursor
	}
	return nil
}

func (s *session) showEvent(e govern.Event) error {
	if s.json {
		return s.printJSON(e)
	}
	entry := timeline.OfEvent(e, nil)
	words := slices.DeleteFunc([]string{entry.Headline, strictjson.Text(e.Actor), e.Reason}, func(word string) bool { return word == "" })
	s.say("%s  %s  %s %s", stamp(&e.RecordedAt), e.ProposalID, marks[entry.Tone], strictjson.Clip(strings.Join(words, " · "), maxDetailLength))
	return nil
}

func followProposal(s *session, arg proposalArg) error {
	a, operator, id, err := arg.open(s)
	if err != nil {
		return err
	}
	var shown *govern.Trace
	for s.ctx.Err() == nil {
		trace, err := patiently(s, func(ctx context.Context) (*govern.Trace, error) {
			if shown != nil {
				if _, err := a.Proposals.Await(ctx, operator, id, watchPoll, []govern.Status{shown.Proposal.Status}); err != nil {
					return nil, err
				}
			}
			return a.Proposals.Trace(ctx, operator, id)
		})
		if err != nil {
			return err
		}
		if err := s.showNews(shown, trace); err != nil {
			return err
		}
		if status := trace.Proposal.Status; !status.Undecided() && status != govern.StatusAccepted {
			break
		}
		shown = trace
	}
	return nil
}

// showNews prints what a trace has that an earlier one, which may be nil, had not.
func (s *session) showNews(earlier, trace *govern.Trace) error {
	if s.json {
		for _, event := range trace.Events()[len(cmp.Or(earlier, &govern.Trace{}).Events()):] {
			if err := s.printJSON(event); err != nil {
				return err
			}
		}
		return nil
	}
	if earlier == nil {
		earlier = &govern.Trace{}
		if err := s.showProposal(&trace.Proposal); err != nil {
			return err
		}
	}
	old := timeline.Of(earlier)
	s.timeline(slices.DeleteFunc(timeline.Of(trace), func(e timeline.Entry) bool {
		return slices.ContainsFunc(old, func(o timeline.Entry) bool { return o.At.Equal(e.At) && o.Headline == e.Headline })
	}))
	return nil
}

// patiently repeats a read for as long as the database is away, so that a watch outlasts a failover.
func patiently[T any](s *session, read func(context.Context) (T, error)) (T, error) {
	told := false
	return retry.DoValue(s.ctx, retry.NewConstant(watchPoll), func(ctx context.Context) (T, error) {
		value, err := read(ctx)
		if err == nil || ctx.Err() != nil {
			return value, err
		}
		if govern.CodeOf(postgres.Explain(err)) != govern.CodeUnavailable {
			return value, err
		}
		if !told {
			s.remark("The database is away; waiting for it. Nothing will be missed.")
			told = true
		}
		return value, retry.RetryableError(err)
	})
}
