package tools

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

// Result is a tool's answer.
type Result struct {
	InvocationID uuid.UUID      `json:"invocation_id"`
	Version      *string        `json:"version"`
	Output       jsontext.Value `json:"output"`
}

// judge says how a call ended, without quoting the reply.
func judge(reply hostcall.Reply, redactor hostcall.Redactor) (_ govern.ToolOutcome, problem string) {
	switch {
	case reply.Failure == hostcall.TimedOut:
		return govern.ToolTimedOut, string(reply.Failure)
	case !reply.OK():
		return govern.ToolFailed, reply.Problem()
	case reply.Failure != "":
		return govern.ToolFailed, string(reply.Failure)
	case !reply.Whole:
		return govern.ToolFailed, "the reply is larger than 1 MiB"
	}
	var output jsontext.Value
	if strictjson.Unmarshal(outputOf(reply), &output) != nil {
		return govern.ToolFailed, "the reply is not valid JSON, repeats a key or nests too deeply"
	}
	// Formatting undoes any escapes that could disguise the key.
	if output.Format() != nil || redactor.Finds(output) {
		return govern.ToolFailed, "the reply holds a key, so it was withheld"
	}
	return govern.ToolSucceeded, ""
}

// outputOf is the reply as the tool wrote it, or null if it wrote nothing.
func outputOf(reply hostcall.Reply) jsontext.Value {
	if len(bytes.TrimSpace(reply.Body)) == 0 {
		return jsontext.Value("null")
	}
	return reply.Body
}

func result(call govern.ToolCall, reply hostcall.Reply) (Result, error) {
	code := govern.CodeToolFailed
	switch call.Outcome {
	case govern.ToolSucceeded:
		return Result{InvocationID: call.ID, Version: govern.OrNil(call.Version), Output: outputOf(reply)}, nil
	case govern.ToolTimedOut:
		code = govern.CodeToolTimeout
	default:
	}
	return Result{}, govern.Errorf(code, "tool call %s failed: %s", call.ID, call.Error)
}
