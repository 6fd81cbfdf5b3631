package console

import (
	"fmt"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

const (
	day      = 24 * time.Hour
	maxProse = 1500 // characters
)

// prose bounds someone's free text, and says when it has done so.
func prose(text string) string {
	if clipped := strictjson.Clip(text, maxProse); clipped != text {
		return clipped + " (shortened; the trace has it whole)"
	}
	return text
}

// stamp prints a time to the second, in UTC like the logs.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// ago says roughly how far a time is from now, on either side.
func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d.Abs() < time.Second:
		return "just now"
	case d < 0:
		return "in " + span(-d)
	default:
		return span(d) + " ago"
	}
}

func age(t time.Time) string { return span(max(0, time.Since(t))) }

// span prints a duration in the largest unit that it has at least two of.
func span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/day)
	}
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// count prints a number of Govern's own with its thousands apart. Other people's numbers stay as written.
func count[N int | int64](n N) string { return message.NewPrinter(language.English).Sprint(n) }
