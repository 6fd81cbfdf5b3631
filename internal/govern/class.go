package govern

// Class is the kind of a refusal. Each way in tells it in its own terms, as an HTTP status or an exit code.
type Class int

// The classes.
const (
	ClassFailed    Class = iota // Govern or a host's tool failed
	ClassInvalid                // the request is wrong in itself
	ClassForbidden              // it is not this caller's to make
	ClassNotFound
	ClassConflict // it is sound, but not allowed as things stand
	ClassBusy     // the same request may work in a moment
)

// Classes gives every code its class.
var Classes = map[Code]Class{
	CodeInternal: ClassFailed, CodeToolFailed: ClassFailed, CodeToolTimeout: ClassFailed,

	CodeInvalidJSON: ClassInvalid, CodeMethodNotAllowed: ClassInvalid, CodeRequestTimeout: ClassInvalid, CodeBodyTooLarge: ClassInvalid,
	CodeInvalidRequest: ClassInvalid, CodeUnknownProfile: ClassInvalid, CodeSinkNotConfigured: ClassInvalid,
	CodeHostTenantConflict: ClassInvalid, CodeIdempotencyKeyReused: ClassInvalid, CodeIdempotencyKeyMismatch: ClassInvalid,
	CodeProposalMismatch: ClassInvalid, CodeInvalidStatus: ClassInvalid, CodeInvalidWriter: ClassInvalid,
	CodeUnsupportedContractVersion: ClassInvalid, CodePlaintextKey: ClassInvalid, CodeAddressRefused: ClassInvalid,
	CodeCredentialRefused: ClassInvalid,

	CodeUnauthenticated: ClassForbidden, CodeForbidden: ClassForbidden, CodeWorkspaceMismatch: ClassForbidden,
	CodeTenantMismatch: ClassForbidden, CodeWriterNotAllowed: ClassForbidden,

	CodeNotFound: ClassNotFound,

	CodeLimitReached: ClassConflict, CodeAlreadyDecided: ClassConflict, CodeNotDeliverable: ClassConflict, CodeCursorLost: ClassConflict,
	CodeNotAccepted: ClassConflict, CodeProposalExpired: ClassConflict, CodeDiscrepancyOpen: ClassConflict, CodeNoAuthority: ClassConflict,
	CodePermitOutstanding: ClassConflict, CodePermitSpent: ClassConflict, CodePermitExpired: ClassConflict,
	CodeProfileTaken: ClassConflict, CodeConfirmationRequired: ClassConflict, CodeOverlapRequired: ClassConflict,
	CodeToolVersionMismatch: ClassConflict, CodeNotRotatable: ClassConflict,

	CodeUnavailable: ClassBusy, CodeOverloaded: ClassBusy,
}
