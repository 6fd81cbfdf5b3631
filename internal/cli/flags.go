package cli

import (
	"errors"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

// filterText is a flag that may be left out but not empty: an unset shell variable must not select everything.
type filterText string

func (f *filterText) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("must not be empty")
	}
	*f = filterText(text)
	return nil
}

// moment is a flag's time, given in RFC 3339 or as how long ago it was.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago >= 0 {
		*m = moment(time.Now().Add(-ago))
		return nil
	}
	t, err := govern.ParseTime("", string(text))
	if err != nil {
		return errors.New("must be a time such as 2027-01-02T09:30:00Z, or how long ago, such as 90m or 48h")
	}
	*m = moment(t)
	return nil
}
