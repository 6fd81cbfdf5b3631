package telemetry

import (
	"bufio"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	logBufferBytes = 64 << 10
	logDelay       = 20 * time.Millisecond
)

// NewLog returns a JSON logger that gathers lines for a moment, since a system
// call for each would be a tenth of a proposal's cost. Call flush before exiting.
func NewLog(to io.Writer, level slog.Level) (log *slog.Logger, flush func()) {
	w := &gatheringWriter{to: to, buffer: bufio.NewWriterSize(to, logBufferBytes)}
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})), w.flush
}

type gatheringWriter struct {
	to     io.Writer
	mu     sync.Mutex
	buffer *bufio.Writer
}

func (w *gatheringWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(line) > w.buffer.Available() {
		w.writeOut() // so that no line is split
	}
	if w.buffer.Buffered() == 0 {
		time.AfterFunc(logDelay, w.flush)
	}
	return w.buffer.Write(line)
}

func (w *gatheringWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writeOut()
}

func (w *gatheringWriter) writeOut() {
	if w.buffer.Flush() != nil {
		w.buffer.Reset(w.to) // or one full disk would end the log for good
	}
}
