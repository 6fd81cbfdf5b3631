package queue

import (
	"time"

	"github.com/tonetify/govern/internal/platform/postgres"
)

// serverClock gives River the database's time. River compares times of its own with those that the database
// wrote, so with two clocks it would rescue jobs that have just begun, and run a snoozed one early or late.
// It takes a clock only among its settings for tests.
type serverClock struct{ clock *postgres.Clock }

func (c serverClock) Now() time.Time { return c.clock.ServerNow() }

// NowOrNil is nil so that River's SQL goes on using now().
func (serverClock) NowOrNil() *time.Time { return nil }
