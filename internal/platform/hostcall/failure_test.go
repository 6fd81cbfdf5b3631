package hostcall

import (
	"math"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"Tue, 01 Jan 2030 12:05:00 GMT": 5 * time.Minute,
		"9223372037":                    math.MaxInt32 * time.Second, // would overflow as a Duration
		"99999999999999999999":          math.MaxInt32 * time.Second,
		"Tue, 01 Jan 2030 11:00:00 GMT": 0,
		"":                              0,
		"-5":                            0,
		"soon":                          0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}

func TestWhichRepliesMeanThatAHostIsDown(t *testing.T) {
	t.Parallel()
	for status, down := range map[int]bool{200: false, 302: false, 401: false, 404: false, 500: false, 429: true, 502: true, 503: true, 504: true} {
		if got := (Reply{StatusCode: status}).Down(); got != down {
			t.Errorf("%d gives %t", status, got)
		}
	}
	for failure, down := range map[Failure]bool{TimedOut: true, Refused: true, Unresolved: true, Broken: true, Forbidden: false} {
		if got := (Reply{Failure: failure}).Down(); got != down {
			t.Errorf("%q gives %t", failure, got)
		}
	}
}
