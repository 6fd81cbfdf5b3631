package httpapi

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/postgres"

	"github.com/google/uuid"
)

const writeTimeout = 20 * time.Second // how long a slow reader may keep a large reply in memory

func (c *call) reply(status int, value any) error {
	body, err := strictjson.Marshal(value)
	if err != nil {
		return err
	}
	return c.replyJSON(status, body)
}

func (c *call) replyJSON(status int, body jsontext.Value) error {
	if err := c.holdReply(len(body)); err != nil {
		return err
	}
	c.write(status, "application/json", body)
	return nil
}

func (c *call) replyProposal(status int, p *govern.Proposal) error {
	body, err := c.render(p)
	if err != nil {
		return err
	}
	return c.replyJSON(status, body)
}

// render returns the proposal as the caller may see it.
func (c *call) render(p *govern.Proposal) (jsontext.Value, error) {
	if err := c.loadContent(p); err != nil {
		return nil, err
	}
	return p.JSON(c.key.Role)
}

func (c *call) loadContent(p *govern.Proposal) error {
	if p.Body != nil {
		return nil
	}
	if err := c.reserveMemory(p.Size, p.Size, memoryTimeout); err != nil {
		return err
	}
	return c.Proposals.LoadContent(c.ctx, c.key, p)
}

func (c *call) markReplayed() { c.echo.Response().Header().Set("Idempotent-Replayed", "true") }

func (c *call) write(status int, contentType string, body []byte) {
	response := c.echo.Response()
	if len(body) > postgres.InlineBytes {
		_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(writeTimeout))
	}
	header := response.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	response.WriteHeader(status)
	_, _ = response.Write(body) // it fails only if the client has gone
}

// replyPage answers a list that has no filters.
func replyPage[T any](c *call, list func(context.Context, govern.Key, govern.Paging) (govern.Page[T], error)) error {
	q := c.query()
	paging := q.paging()
	if err := q.done(); err != nil {
		return err
	}
	page, err := list(c.ctx, c.key, paging)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, page)
}

// actOn answers an action with no body on the record that the path names.
func actOn[T any](c *call, what string, act func(context.Context, govern.Key, uuid.UUID) (T, error)) error {
	id, err := c.id(what)
	if err != nil {
		return err
	}
	record, err := act(c.ctx, c.key, id)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, record)
}
