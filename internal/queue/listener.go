package queue

import (
	"context"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// overhearingDriver passes on the insert notifications that River receives.
// River drops those for a queue that is not running, and they are the reason to
// start it. A second LISTEN would wake one more server process for every proposal.
type overhearingDriver struct {
	*riverpgxv5.Driver
	heard func(payload string)
}

func (d overhearingDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return overhearingListener{d.Driver.GetListener(params), d.heard}
}

type overhearingListener struct {
	riverdriver.Listener
	heard func(payload string)
}

func (l overhearingListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	notification, err := l.Listener.WaitForNotification(ctx)
	if err == nil && notification.Topic == insertChannel {
		l.heard(notification.Payload)
	}
	return notification, err
}
