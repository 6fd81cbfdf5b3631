package httpapi

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
)

func createKey(c *call) error {
	request, err := govern.ReadKeyRequest(c.body)
	if err != nil {
		return err
	}
	issued, err := c.Registry.CreateKey(c.ctx, c.key, request)
	if err != nil {
		return govern.NamedInBody(err)
	}
	return c.reply(http.StatusCreated, issued)
}

func listKeys(c *call) error { return replyPage(c, c.Registry.Keys) }

func rotateKey(c *call) error {
	id, err := c.id("key")
	if err != nil {
		return err
	}
	var request struct {
		Overlap jsontext.Value `json:"overlap"`
	}
	if err := govern.Decode(c.body, &request); err != nil {
		return err
	}
	overlap, err := govern.ReadDuration("overlap", request.Overlap)
	if err != nil {
		return err
	}
	if overlap == nil {
		return govern.Invalid("overlap", "is required: the seconds for which the old secret still works, or 0 if it has leaked")
	}
	issued, err := c.Registry.RotateKey(c.ctx, c.key, id, *overlap)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, issued)
}

func revokeKey(c *call) error { return actOn(c, "key", c.Registry.RevokeKey) }
