package govern

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// ToolRequest is an agent's call of a host's tool.
type ToolRequest struct {
	Input          jsontext.Value
	Version        string // empty takes whichever is bound
	RuntimeContext RuntimeContext
}

// ReadToolRequest reads the body of a tool call.
func ReadToolRequest(key Key, body []byte) (ToolRequest, error) {
	var sent struct {
		Input          jsontext.Value `json:"input"`
		Version        jsontext.Value `json:"version"`
		RuntimeContext sentContext    `json:"runtime_context"`
	}
	if err := Decode(body, &sent); err != nil {
		return ToolRequest{}, err
	}
	if !strictjson.Present(sent.Input) {
		return ToolRequest{}, Invalid("input", "is required; send {} for a tool that takes none")
	}
	version, versionErr := ReadReference("version", sent.Version)
	context, contextErr := sent.RuntimeContext.resolve(key)
	return ToolRequest{Input: sent.Input, Version: version, RuntimeContext: context}, cmp.Or(versionErr, contextErr)
}

// Render returns the body to POST to the binding, or refuses a version other than the binding's.
func (r ToolRequest) Render(invocationID uuid.UUID, tool Binding) ([]byte, error) {
	if r.Version != "" && r.Version != tool.Version {
		return nil, FieldErrorf(CodeToolVersionMismatch, "version", "is %q, but the host has registered %q", r.Version, tool.Version)
	}
	version, err := strictjson.Marshal(OrNil(tool.Version))
	return strictjson.Object{
		{Name: "contract_version", Value: strictjson.Quote(ContractVersion)},
		{Name: "invocation_id", Value: strictjson.Quote(invocationID.String())},
		{Name: "tool", Value: strictjson.Quote(tool.Name)},
		{Name: "version", Value: version},
		{Name: "runtime_context", Value: r.RuntimeContext.render()},
		{Name: "input", Value: r.Input},
	}.JSON(), err
}

// ToolOutcome is how a tool call ended.
type ToolOutcome string

// The outcomes of a tool call.
const (
	ToolUnfinished ToolOutcome = "unfinished" // under way, or its process died
	ToolSucceeded  ToolOutcome = "succeeded"
	ToolFailed     ToolOutcome = "failed"
	ToolTimedOut   ToolOutcome = "timeout"
)

// ToolCall is the record of one call. It holds neither input nor output.
type ToolCall struct {
	ID         uuid.UUID   `json:"invocation_id"`
	Scope      Scope       `json:"-"`
	Host       string      `json:"host"`
	Profile    string      `json:"bot_profile_id"`
	HostTenant string      `json:"host_tenant,omitempty"`
	Tool       string      `json:"tool"`
	Version    string      `json:"version"`
	KeyID      uuid.UUID   `json:"key_id"`
	StartedAt  time.Time   `json:"started_at"`
	DurationMS int         `json:"duration_ms"`
	Outcome    ToolOutcome `json:"outcome"`
	StatusCode int         `json:"status_code,omitzero"`
	Error      string      `json:"error,omitempty"`
}
