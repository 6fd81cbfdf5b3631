package telemetry

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// disk keeps each write apart, and refuses them while it is full.
type disk struct {
	mu     sync.Mutex
	full   bool
	writes []string
}

func (d *disk) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full {
		return 0, errors.New("the disk is full")
	}
	d.writes = append(d.writes, string(data))
	return len(data), nil
}

func (d *disk) setFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// messages returns what was logged, and fails if any write held part of a line.
func (d *disk) messages(t *testing.T) (messages []string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, write := range d.writes {
		for line := range strings.Lines(write) {
			var entry struct{ Msg string }
			if err := json.Unmarshal([]byte(line), &entry); err != nil || !strings.HasSuffix(line, "\n") {
				t.Fatalf("a line was split: %.80q", line)
			}
			messages = append(messages, entry.Msg)
		}
	}
	return messages
}

func waitForTheLog() {
	time.Sleep(logDelay)
	synctest.Wait()
}

func TestLogGathersLinesForAMoment(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := &disk{}
		log, _ := NewLog(d, slog.LevelInfo)
		var want []string
		for round := range 2 {
			log.Info("one")
			log.Debug("below the level")
			log.Info("two")
			waitForTheLog()
			want = append(want, "one", "two")
			if got := d.messages(t); !slices.Equal(got, want) || len(d.writes) != round+1 {
				t.Fatalf("got %q in %d writes, want %q in %d", got, len(d.writes), want, round+1)
			}
		}
	})
}

func TestLogKeepsLinesWholeAndInOrder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := &disk{}
		log, flush := NewLog(d, slog.LevelInfo)
		var want []string
		for _, size := range []int{1, logBufferBytes / 2, logBufferBytes/2 + 1, 2 * logBufferBytes, 2} {
			message := strings.Repeat("x", size)
			log.Info(message)
			want = append(want, message)
		}
		flush()
		if got := d.messages(t); !slices.Equal(got, want) {
			t.Errorf("got %d lines that are not the %d logged, in order", len(got), len(want))
		}
	})
}

func TestLogOutlivesAFullDisk(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2 * logBufferBytes} {
		synctest.Test(t, func(t *testing.T) {
			d := &disk{full: true}
			log, _ := NewLog(d, slog.LevelInfo)
			log.Info(strings.Repeat("x", size))
			waitForTheLog()
			d.setFull(false)
			log.Info("later")
			waitForTheLog()
			if got := d.messages(t); !slices.Equal(got, []string{"later"}) {
				t.Errorf("after losing %d bytes, got %.80q, want the later line", size, got)
			}
		})
	}
}
