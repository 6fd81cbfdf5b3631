package queue

import (
	"time"

	"github.com/tonetify/govern/internal/platform/postgres"
)

// serverClock gives River the database's time. River compares its own times with ones that
// the database wrote, so if the clocks differed it would rescue jobs that have just begun,
// and run snoozed jobs early or late. River accepts a clock only through its TestConfig.
type serverClock struct{ clock *postgres.Clock }

func (c serverClock) Now() time.Time { return c.clock.ServerNow() }

// NowOrNil is nil so that River's SQL goes on using now().
func (serverClock) NowOrNil() *time.Time { return nil }
