package govern

import (
	"errors"
	"fmt"

	"github.com/google/uuid"
)

// Code names a refusal. Programs match on it, so it never changes.
type Code string

// The codes that callers can meet.
const (
	CodeInvalidJSON      Code = "invalid_json"
	CodeUnauthenticated  Code = "unauthenticated"
	CodeForbidden        Code = "forbidden"
	CodeNotFound         Code = "not_found"
	CodeMethodNotAllowed Code = "method_not_allowed"
	CodeRequestTimeout   Code = "request_timeout"
	CodeBodyTooLarge     Code = "body_too_large"
	CodeInvalidRequest   Code = "invalid_request"
	CodeLimitReached     Code = "limit_reached"
	CodeUnavailable      Code = "unavailable"
	CodeOverloaded       Code = "overloaded"
	CodeInternal         Code = "internal_error"

	CodeUnknownProfile         Code = "unknown_profile"
	CodeSinkNotConfigured      Code = "sink_not_configured"
	CodeWorkspaceMismatch      Code = "workspace_mismatch"
	CodeTenantMismatch         Code = "tenant_mismatch"
	CodeHostTenantConflict     Code = "host_tenant_conflict"
	CodeIdempotencyKeyReused   Code = "idempotency_key_reused"
	CodeIdempotencyKeyMismatch Code = "idempotency_key_mismatch"

	CodeProposalMismatch           Code = "proposal_mismatch"
	CodeInvalidStatus              Code = "invalid_status"
	CodeInvalidWriter              Code = "invalid_writer"
	CodeUnsupportedContractVersion Code = "unsupported_contract_version"
	CodeWriterNotAllowed           Code = "writer_not_allowed"
	CodeAlreadyDecided             Code = "already_decided"
	CodeNotDeliverable             Code = "not_deliverable"
	CodeCursorLost                 Code = "cursor_lost"

	CodeNotAccepted       Code = "not_accepted"
	CodeProposalExpired   Code = "proposal_expired"
	CodeDiscrepancyOpen   Code = "discrepancy_open"
	CodeNoAuthority       Code = "no_authority"
	CodePermitOutstanding Code = "permit_outstanding"
	CodePermitSpent       Code = "permit_spent"
	CodePermitExpired     Code = "permit_expired"

	CodePlaintextKey         Code = "plaintext_key"
	CodeAddressRefused       Code = "address_refused"
	CodeCredentialRefused    Code = "credential_refused" //nolint:gosec // a code, not a credential
	CodeProfileTaken         Code = "profile_taken"
	CodeConfirmationRequired Code = "confirmation_required"
	CodeOverlapRequired      Code = "overlap_required"
	CodeNotRotatable         Code = "not_rotatable"

	CodeToolVersionMismatch Code = "tool_version_mismatch"
	CodeToolFailed          Code = "tool_failed"
	CodeToolTimeout         Code = "tool_timeout"
)

// Error is a refusal that is safe to show to the caller. The text of any other
// error is for the log alone.
type Error struct {
	Code       Code
	Detail     string    // what is wrong, and what to do
	Field      string    // the field at fault, if one is
	ProposalID uuid.UUID // the proposal that holds a reused key
	Cause      error     // for the log; never shown
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Detail + ": " + e.Cause.Error()
	}
	return e.Detail
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// FieldErrorf returns a refusal whose detail starts with the field's name.
func FieldErrorf(code Code, field, format string, args ...any) *Error {
	return &Error{Code: code, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

// Invalid refuses one field of a request.
func Invalid(field, format string, args ...any) *Error {
	return FieldErrorf(CodeInvalidRequest, field, format, args...)
}

// NotFound refuses a record that does not exist or is outside the caller's
// reach. The two must look the same.
func NotFound(what string) *Error { return Errorf(CodeNotFound, "no such %s", what) }

// NamedInBody turns "not found" into "invalid", for a record that a request's body names: its path is right.
func NamedInBody(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == CodeNotFound {
		return &Error{Code: CodeInvalidRequest, Field: refusal.Field, Detail: refusal.Detail}
	}
	return err
}

// CodeOf returns the code of a refusal, and "" for any other error.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

// KeyReused refuses an idempotency key that already stands for something else.
func KeyReused(proposalID uuid.UUID, holder string) *Error {
	refusal := FieldErrorf(CodeIdempotencyKeyReused, "idempotency_key", "already belongs to %s; use a new key for a new request", holder)
	refusal.ProposalID = proposalID
	return refusal
}

// Overloaded refuses work that there is no room for at the moment.
func Overloaded() *Error {
	return Errorf(CodeOverloaded, "Govern has more work than it can take; retry shortly, under the same idempotency key")
}

// Unavailable refuses work because the database did not do it in time.
func Unavailable(cause error) *Error {
	return &Error{Code: CodeUnavailable, Cause: cause, Detail: "the database is not answering; retry shortly, under the same idempotency key"}
}
