package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

const (
	firstReadBytes = 8 << 10

	maxDiscardBytes = 4 * govern.MaxRegistrationBytes // above every limit, so that a 413 is read too
	discardTimeout  = time.Second
)

// readBody reads the body whatever its Content-Type. It reserves memory as the
// bytes arrive, so that a slow sender holds at most twice what it has sent.
func (c *call) readBody(limit int) error {
	request := c.echo.Request()
	tooLarge := func() error {
		return govern.Errorf(govern.CodeBodyTooLarge, "the body is larger than %d MiB; send a reference to the data instead", limit>>20)
	}
	if request.ContentLength > int64(limit) {
		return tooLarge()
	}
	longest := limit
	if request.ContentLength >= 0 {
		longest = int(request.ContentLength)
	}
	var body []byte
	for ended := false; !ended; {
		if len(body) == cap(body) {
			room := nextBufferSize(len(body), longest)
			if err := c.reserveMemory(room, longest, memoryTimeout); err != nil {
				return err
			}
			body = append(make([]byte, 0, room+1), body...) // one byte more shows whether the body ends there
		}
		n, err := request.Body.Read(body[len(body):cap(body)])
		body, ended = body[:len(body)+n], errors.Is(err, io.EOF)
		switch {
		case len(body) > limit:
			return tooLarge()
		case errors.Is(err, os.ErrDeadlineExceeded):
			return govern.Errorf(govern.CodeRequestTimeout, "the body did not arrive in time")
		case err != nil && !ended:
			return govern.Errorf(govern.CodeInvalidJSON, "the body broke off at byte %d", len(body))
		}
	}
	c.body = bytes.TrimPrefix(body, []byte("\ufeff"))
	return nil
}

// nextBufferSize returns about twice what has been read. It gets there by halving the body's greatest possible
// length, so that the last step lands on that length, and does not copy the whole body to add a few bytes.
func nextBufferSize(read, longest int) int {
	room := longest
	for room > firstReadBytes && room/2 > read {
		room /= 2
	}
	return room
}

// discardBody lets a client finish sending. Many read no reply until they have,
// and would see a reset connection in place of the refusal.
func (c *call) discardBody() {
	request := c.echo.Request()
	if c.body != nil || request.ContentLength == 0 || request.ContentLength > maxDiscardBytes || c.header("Expect") != "" {
		return
	}
	_ = http.NewResponseController(c.echo.Response()).SetReadDeadline(time.Now().Add(discardTimeout))
	_, _ = io.CopyN(io.Discard, request.Body, maxDiscardBytes)
}
