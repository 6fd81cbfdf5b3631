package cli

import (
	"errors"
	"fmt"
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

// timeFlag is a flag's time, given with its zone or as how long ago it was.
type timeFlag time.Time

func (m *timeFlag) UnmarshalText(text []byte) error {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago >= 0 {
		*m = timeFlag(time.Now().Add(-ago))
		return nil
	}
	t, err := govern.ParseTime("the value", string(text))
	if err != nil {
		return fmt.Errorf("%w, or say how long ago, such as 90m or 48h", err)
	}
	*m = timeFlag(t)
	return nil
}
