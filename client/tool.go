package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// toolHold leaves the timing of a tool to Govern, whose limit can be set this high.
const toolHold = 10 * time.Minute

// A ToolCall is an agent's request to one of a host's tools.
type ToolCall struct {
	Profile string `json:"-"`
	Tool    string `json:"-"`
	// Version, if set, makes any other version [ErrToolVersionMismatch].
	Version string `json:"version,omitempty"`
	// HostContext is passed to the host whole. See [Tenant].
	HostContext any `json:"-"`
	Input       any `json:"input"`
}

// A ToolResult is a tool's answer.
type ToolResult struct {
	InvocationID string          `json:"invocation_id"`
	Version      string          `json:"version"`
	Output       json.RawMessage `json:"output"`
}

// CallTool calls a host's tool once. It never retries, because only the caller
// knows whether the tool is safe to run twice.
func (c *Client) CallTool(ctx context.Context, tc ToolCall) (*ToolResult, error) {
	body := struct {
		ToolCall
		RuntimeContext sentContext `json:"runtime_context,omitzero"`
	}{tc, sentContext{tc.HostContext}}
	path := "/api/bot-profiles/" + url.PathEscape(tc.Profile) + "/tools/" + url.PathEscape(tc.Tool)
	return call[ToolResult](ctx, c, request{method: http.MethodPost, path: path, body: body, hold: toolHold})
}
