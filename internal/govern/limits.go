package govern

import "time"

// ContractVersion is the one version of the messages that Govern speaks.
const ContractVersion = "v1"

// Sizes.
const (
	MaxBodyBytes         = 1 << 20 // a request, or a tool's reply
	MaxRegistrationBytes = 8 << 20 // larger, since a profile carries prompts and knowledge
	MaxNameLength        = 255     // characters; two such names still fit one index entry
	MaxReplyBytes        = 2 << 10 // of a sink's reply, kept with the attempt
	MaxActorBytes        = 4 << 10 // an actor is repeated in every copy of the proposal
	MaxSummaryLength     = 4096    // characters of a reason repeated in the proposal; the fact keeps it whole
	MaxRepeats           = 100     // of one status, of permits, of failed receipts: every write loads them all

	DefaultPageSize = 100
	MaxPageSize     = 1000
	MaxTraceBytes   = 16 << 20 // of what hosts sent with one proposal's events, shown in one reply
	MaxPageBytes    = 8 << 20  // a page of large items ends early

	FirstTracedAttempts  = 100 // a trace shows how a long delivery began
	NewestTracedAttempts = 900 // and how it stands, and leaves out the attempts between
)

// What one API process keeps open.
const (
	MaxConnections = 10_000
	// MaxOpenRequests counts those with a key, waits included. It leaves connections over, so that
	// a caller can always connect and be answered.
	MaxOpenRequests = 8_000
)

// Durations.
const (
	MaxLifetime      = 366 * 24 * time.Hour // a year, also a leap year
	MaxWait          = time.Minute
	PermitLifetime   = 5 * time.Minute
	AcceptanceGrace  = 15 * time.Minute // how long to wait for the accepted fact when executed arrives first
	ExecutionGrace   = 24 * time.Hour
	ReceiptGrace     = 15 * time.Minute
	SigningSecretLap = 24 * time.Hour // both signatures are sent this long after a rotation
)
