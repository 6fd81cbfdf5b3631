package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/riverqueue/river/riverdriver"

	"github.com/tonetify/govern/internal/platform/postgres"
)

const notificationBuffer = 1024

var riverChannels = []string{postgres.JobChannel, "river_control", "river_leadership"}

// listener gives River its notifications from a connection of Govern's, and never fails, for two
// reasons. River's own pause before reconnecting doubles with every failure since it started, up to
// eight minutes. And River drops a notification for a queue that is not running, which is the
// reason to start it; a second LISTEN would wake one more server process for every proposal.
type listener chan *riverdriver.Notification

// listen passes notifications on until ctx ends. Polling finds what is sent while it reconnects.
func (r *Runner) listen(ctx context.Context) {
	r.db.Listen(ctx, r.log, riverChannels, func() {}, func(channel, payload string) {
		if channel == postgres.JobChannel {
			r.heardInsert(ctx, payload)
		}
		select {
		case r.listener <- &riverdriver.Notification{Topic: channel, Payload: payload}:
		default: // River has stopped, or is behind and about to fetch anyway
		}
	})
}

func (r *Runner) heardInsert(ctx context.Context, payload string) {
	var notice insertNotice
	if json.Unmarshal([]byte(payload), &notice) != nil {
		return
	}
	if hostID, ok := hostOf(notice.Queue); ok {
		r.hosts.want(hostID)
	}
	if notice.ProposalID != uuid.Nil {
		r.options.Expect(ctx, notice.ProposalID)
	}
}

func (l listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case notification := <-l:
		return notification, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (listener) Listen(_ context.Context, channel string) error {
	if !slices.Contains(riverChannels, channel) {
		return fmt.Errorf("the channel %s is not one that Govern listens on", channel)
	}
	return nil
}

func (listener) Connect(context.Context) error          { return nil }
func (listener) Ping(context.Context) error             { return nil }
func (listener) Unlisten(context.Context, string) error { return nil }
func (listener) Close(context.Context) error            { return nil }
func (listener) Schema() string                         { return "" }
func (listener) SetAfterConnectExec(string)             {}
