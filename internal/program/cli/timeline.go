package cli

import (
	"fmt"
	"time"

	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/govern/timeline"
)

const (
	clockLayout = "15:04:05.000"

	// maxDetailLength keeps a host's error page from burying the story. --json has it whole.
	maxDetailLength = 300
)

var marks = map[timeline.Tone]string{timeline.Good: "✓", timeline.Bad: "✗", timeline.Neutral: "·"}

// timeline prints entries under a line for each day.
func (s *session) timeline(entries []timeline.Entry) {
	for _, entry := range entries {
		at := entry.At.UTC()
		if date := at.Format(time.DateOnly); date != s.dateShown {
			s.say("%s UTC", date)
			s.dateShown = date
		}
		s.say("  %s %s %s", at.Format(clockLayout), marks[entry.Tone], entry.Headline)
		for _, detail := range entry.Details {
			s.say("  %*s   %s: %s", len(clockLayout), "", detail.Label, strictjson.Clip(detail.Value, maxDetailLength))
		}
	}
}

// briefTimeline prints a line for each entry, with only who acted and on what grounds.
func (s *session) briefTimeline(entries []timeline.Entry) {
	for _, entry := range entries {
		line := entry.Headline
		for _, detail := range entry.Details {
			if detail.Label == "actor" || detail.Label == "grant" || detail.Label == "evidence" {
				line = fmt.Sprintf("%-19s %s %s", line, detail.Label, detail.Value)
			}
		}
		s.say("  %s  %s", entry.At.UTC().Format(clockLayout), line)
	}
}
