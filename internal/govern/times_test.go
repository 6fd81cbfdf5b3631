package govern_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

func TestTimeIsReadAsEachLanguagePrintsIt(t *testing.T) {
	t.Parallel()
	moment := time.Date(2027, time.January, 4, 9, 30, 0, 0, time.UTC)
	for text, fraction := range map[string]time.Duration{
		// Java
		"2027-01-04T17:30+08:00":              0,
		"2027-01-04T17:30+08:00[Asia/Taipei]": 0,
		"2027-01-04T09:30Z[UTC]":              0,
		"2027-01-04T09:30:00.250+0000":        250 * time.Millisecond,
		"Mon Jan 04 09:30:00 UTC 2027":        0,
		"Mon, 4 Jan 2027 17:30:00 +0800":      0,
		// PHP
		"2027-01-04T17:30:00+0800":               0,
		"2027-01-04 17:30:00.000000 Asia/Taipei": 0,
		"2027-01-04 04:30:00 America/New_York":   0,
		// Python
		"2027-01-04 17:30:00.000123+08:00": 123 * time.Microsecond,
		// Ruby and Rails
		"2027-01-04 01:30:00 -0800":                      0,
		"2027-01-04 09:30:00 UTC":                        0,
		"Mon, 04 Jan 2027 17:30:00.000000000 CST +08:00": 0,
		// Go
		"2027-01-04 17:30:00.000000001 +0800 CST m=+0.000012001": time.Nanosecond,
		"2027-01-04 15:15:00 +0545 +0545":                        0,
		// .NET
		"2027-01-04T17:30:00.0000001+08:00": 100 * time.Nanosecond,
		"2027-01-04 09:30:00Z":              0,
		"2027/1/4 17:30:00 +08:00":          0,
		"/Date(1799055000250+0800)/":        250 * time.Millisecond,
		// JavaScript
		"Mon Jan 04 2027 17:30:00 GMT+0800 (Taiwan Standard Time)": 0,
		"Mon, 04 Jan 2027 09:30:00 GMT":                            0,
		"2027-01-04T17:30:00+08:00[Asia/Taipei][u-ca=roc]":         0,
		// PostgreSQL
		"2027-01-04 17:30:00.5+08":  500 * time.Millisecond,
		"2027-01-04 06:00:00-03:30": 0,
		// A shell
		"Mon Jan  4 09:30:00 UTC 2027\n": 0,
		"2027-01-04T17:30:00,5+08:00":    500 * time.Millisecond,
		"2027-01-04t09:30:00z":           0,
	} {
		for how, parse := range map[string]func() (time.Time, error){
			"in a body":                 func() (time.Time, error) { return govern.ParseTime("at", text) },
			"in a URL":                  func() (time.Time, error) { return govern.ParseQueryTime("at", text) },
			"in a URL, with a bare '+'": func() (time.Time, error) { return govern.ParseQueryTime("at", strings.Replace(text, "+", " ", 1)) },
		} {
			if strings.HasPrefix(text, "/Date") && strings.Contains(how, "bare") {
				continue // only a body holds this form
			}
			if got, err := parse(); !got.Equal(moment.Add(fraction)) || got.Location() != time.UTC {
				t.Errorf("%q %s: got %v (%v), want %v", text, how, got, err, moment.Add(fraction))
			}
		}
	}
}

func TestTimeInAPlaceFollowsItsChangeOfClocks(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"2027-03-14 01:59:00 America/New_York": "2027-03-14T06:59:00Z",
		"2027-03-14 03:00:00 America/New_York": "2027-03-14T07:00:00Z",
		"2027-11-07 00:59:00 America/New_York": "2027-11-07T04:59:00Z",
		"2027-11-07 02:00:00 America/New_York": "2027-11-07T07:00:00Z",
	} {
		if got, err := govern.ParseTime("at", text); got.Format(time.RFC3339) != want {
			t.Errorf("%s: got %v (%v), want %s", text, got, err, want)
		}
	}
}

func TestTimeThatNamesNoOneMomentIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for cause, texts := range map[string][]string{
		"has no zone":              {"2027-01-04T17:30", "2027-01-04 17:30:00.123", "2027-01-04"},
		"abbreviation":             {"Mon Jan 04 17:30:00 CST 2027", "2027-01-04 17:30:00 IST"},
		"day first or month first": {"1/4/2027 5:30:00 PM +08:00", "04.01.2027 17:30:00 +08:00"},
		"seconds or milliseconds":  {"1799055000", "1799055000.25", "1799055000000"},
		"change of clocks":         {"2027-03-14 02:30:00 America/New_York", "2027-11-07 01:30:00 America/New_York"},
		"is not a time": {
			"", "now", "2027-02-30T09:30Z", "2027-01-04T25:30Z", "2027-01-04T17:30+99:00", "2027-01-04 5:30:00 PM +08:00",
			"2027-01-04 17:30:00 Asia/Atlantis", "2027-01-04 17:30:00+08 BC", "2027-01-04 17:30:00 UTC+8", "0000-01-01T00:00:00Z",
		},
	} {
		for _, text := range texts {
			if got, err := govern.ParseTime("at", text); govern.CodeOf(err) != govern.CodeInvalidRequest || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v (%v), want %q", text, got, err, cause)
			}
		}
	}
}
