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

// listener feeds River its notifications from Govern's own LISTEN connection, and never reports a failure. River's
// listener is replaced for two reasons. Its delay before reconnecting doubles with every failure since the process
// started, up to eight minutes. And it drops notifications for queues that are not running, which are the ones that
// tell Govern to start a queue. Listening twice would wake one more PostgreSQL process for every proposal.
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
