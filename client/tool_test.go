package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
)

func TestAToolIsCalledOnce(t *testing.T) {
	t.Parallel()
	f := start(t)
	tool, err := client.ToolHandler([]string{f.shop.Key}, func(_ context.Context, call *client.Invocation) (any, error) {
		if call.RuntimeContext.HostTenant != "north" {
			return nil, errors.New("no such tenant")
		}
		return call.Input, nil
	})
	must(t, err)
	f.shop.Answer(tool.ServeHTTP)
	agent := f.client(f.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}}))

	call := client.ToolCall{Profile: "shop", Tool: "advisor", HostContext: client.Tenant("north"), Input: json.RawMessage(`{"n":1.10}`)}
	result, err := agent.CallTool(t.Context(), call)
	must(t, err)
	equal(t, "output", string(result.Output), `{"n":1.10}`)
	equal(t, "version", result.Version, "1")

	call.HostContext = nil
	_, err = agent.CallTool(t.Context(), call)
	wantError(t, err, client.ErrToolFailed)

	call.Version = "2"
	_, err = agent.CallTool(t.Context(), call)
	wantError(t, err, client.ErrToolVersionMismatch)
	equal(t, "calls at the host", len(f.shop.Requests()), 2)
}
