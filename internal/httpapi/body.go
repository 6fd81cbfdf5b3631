package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	// memoryBudget is for the large bodies and replies in hand at once. Each is
	// copied about four times on its way, so this bounds the process at a few hundred MiB.
	memoryBudget   = 40 << 20
	memoryPatience = 2 * time.Second

	maxDiscardBytes = 4 * govern.MaxRegistrationBytes // above every limit, so that a 413 is read too
	discardPatience = time.Second
)

// reserveMemory raises this call's share of the budget to size. Small things need none.
func (c *call) reserveMemory(size int, patience time.Duration) error {
	more := int64(min(size, memoryBudget)) - c.held
	if size <= postgres.InlineBytes || more <= 0 {
		return nil
	}
	if !c.memory.TryAcquire(more) {
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		defer cancel()
		if c.memory.Acquire(ctx, more) != nil {
			return govern.Overloaded()
		}
	}
	c.held += more
	return nil
}

// releaseMemory lowers this call's share to keep.
func (c *call) releaseMemory(keep int) {
	if spare := c.held - int64(keep); spare > 0 {
		c.memory.Release(spare)
		c.held -= spare
	}
}

// readBody reads the body whatever its Content-Type, once there is room for it.
func (c *call) readBody(limit int) error {
	request := c.echo.Request()
	tooLarge := func() error {
		return govern.Errorf(govern.CodeBodyTooLarge, "the body is larger than %d MiB; send a reference to the data instead", limit>>20)
	}
	if request.ContentLength > int64(limit) {
		return tooLarge()
	}
	stated, room := int(request.ContentLength), int(request.ContentLength)
	if stated < 0 {
		stated, room = 0, limit
	}
	if err := c.reserveMemory(room, memoryPatience); err != nil {
		return err
	}
	body := bytes.NewBuffer(make([]byte, 0, stated+bytes.MinRead))
	switch _, err := body.ReadFrom(io.LimitReader(request.Body, int64(limit)+1)); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return govern.Errorf(govern.CodeRequestTimeout, "the body did not arrive in time")
	case err != nil:
		return govern.Errorf(govern.CodeInvalidJSON, "the body broke off at byte %d", body.Len())
	case body.Len() > limit:
		return tooLarge()
	}
	c.releaseMemory(body.Len())
	c.body = bytes.TrimPrefix(body.Bytes(), []byte("\ufeff"))
	return nil
}

// discardBody lets a client finish sending. Many read no reply until they have,
// and would see a reset connection in place of the refusal.
func (c *call) discardBody() {
	request := c.echo.Request()
	if c.body != nil || request.ContentLength == 0 || request.ContentLength > maxDiscardBytes || c.header("Expect") != "" {
		return
	}
	_ = http.NewResponseController(c.echo.Response()).SetReadDeadline(time.Now().Add(discardPatience))
	_, _ = io.CopyN(io.Discard, request.Body, maxDiscardBytes)
}
