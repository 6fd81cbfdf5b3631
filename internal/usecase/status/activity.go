package status

import (
	"context"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

// Tally counts attempts.
type Tally struct {
	Delivered, Failed int64
}

// Day is a tally for each hour, oldest first. The last is the hour under way.
type Day [24]Tally

// Activity is the last day's attempts in a workspace.
type Activity struct {
	Since  time.Time // when the first hour began
	Total  Day
	ByHost map[string]Day // a host with no attempts is left out, so it reads as zeros
}

// Activity returns the last day's deliveries and failures at the hosts in the key's reach.
func (s *Service) Activity(ctx context.Context, key govern.Key) (Activity, error) {
	if err := key.May(govern.ReadHosts); err != nil {
		return Activity{}, err
	}
	a := Activity{ByHost: map[string]Day{}}
	a.Since = time.Now().UTC().Truncate(time.Hour).Add(-time.Duration(len(a.Total)-1) * time.Hour)
	hours, err := s.db.HostActivity(ctx, key.Reach, a.Since)
	for _, h := range hours {
		i := min(h.Hour, len(a.Total)-1) // the database's clock may be in the next hour already
		day := a.ByHost[h.Host]
		day[i].add(Tally{h.Delivered, h.Failed})
		a.ByHost[h.Host] = day
		a.Total[i].add(Tally{h.Delivered, h.Failed})
	}
	return a, err
}

// Sum adds up the hours.
func (d Day) Sum() (sum Tally) {
	for _, hour := range d {
		sum.add(hour)
	}
	return sum
}

func (t *Tally) add(other Tally) {
	t.Delivered += other.Delivered
	t.Failed += other.Failed
}
