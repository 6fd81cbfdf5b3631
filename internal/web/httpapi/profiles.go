package httpapi

import (
	"net/http"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/registry"
)

func getProfile(c *call) error {
	profile, err := c.Registry.ShowProfile(c.ctx, c.key, c.param("id"))
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, profile)
}

func callTool(c *call) error {
	request, err := govern.ReadToolRequest(c.key, c.body)
	if err != nil {
		return err
	}
	// A reply cannot be refused once the tool has run, so the call waits until there is room for one.
	// It reserves none, since a tool can be slow and most replies are small.
	if err := c.awaitMemory(0, govern.MaxBodyBytes, memoryTimeout); err != nil {
		return err
	}
	result, err := c.Tools.Call(c.ctx, c.key, c.param("id"), c.param("name"), request)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, result)
}

func addCredential(c *call) error {
	var request struct {
		Host   string `json:"host"`
		APIKey string `json:"api_key"`
	}
	if err := govern.Decode(c.body, &request); err != nil {
		return err
	}
	id, err := c.Registry.AddCredential(c.ctx, c.key, request.Host, request.APIKey)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, struct {
		ID   uuid.UUID `json:"id"`
		Host string    `json:"host"`
	}{id, request.Host})
}

func register(c *call) error {
	q := c.query()
	options := registry.ImportOptions{Host: q.text("host"), Overlap: q.duration("overlap"), DryRun: q.flag("dry_run")}
	if err := q.done(); err != nil {
		return err
	}
	plan, err := c.Registry.Import(c.ctx, c.key, c.body, options)
	if err != nil {
		return err
	}
	if plan.Outcome == govern.ImportCreated && !plan.DryRun {
		return c.reply(http.StatusCreated, plan)
	}
	return c.reply(http.StatusOK, plan)
}
