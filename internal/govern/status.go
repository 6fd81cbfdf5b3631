package govern

import "slices"

// Status is what a fact says, and what a proposal's facts add up to.
type Status string

// The statuses.
const (
	StatusProposed  Status = "proposed"
	StatusFailed    Status = "failed"
	StatusDelivered Status = "delivered"
	StatusAccepted  Status = "accepted"
	StatusExpired   Status = "expired"
	StatusRejected  Status = "rejected"
	StatusExecuted  Status = "executed"
)

// Statuses lists every status, lowest first. A proposal has the highest among
// its facts, so the order in which they arrive does not matter.
var Statuses = []Status{
	StatusProposed, StatusFailed, StatusDelivered, StatusAccepted, StatusExpired, StatusRejected, StatusExecuted,
}

// ParseStatus reads a status from the named field.
func ParseStatus(field, text string) (Status, error) {
	return Status(text), checkWord(CodeInvalidStatus, field, Status(text), Statuses)
}

// Undecided reports whether the proposal still waits for a decision.
func (s Status) Undecided() bool { return StatusAccepted.outranks(s) }

func (s Status) outranks(other Status) bool {
	return slices.Index(Statuses, s) > slices.Index(Statuses, other)
}

// Writer is the party that vouches for a fact.
type Writer string

// The writers.
const (
	WriterTonetify Writer = "tonetify" // Govern itself; no request can claim it
	WriterSurface  Writer = "surface"  // the host's review surface
	WriterHost     Writer = "host"     // the host's executor
)

var (
	writers = []Writer{WriterTonetify, WriterSurface, WriterHost}

	// HostWriters are the writers that a host's key can hold.
	HostWriters = []Writer{WriterSurface, WriterHost}

	// reportedBy names the writer of each status that a host may report.
	reportedBy = map[Status]Writer{
		StatusAccepted: WriterSurface,
		StatusRejected: WriterSurface,
		StatusExecuted: WriterHost,
		StatusExpired:  WriterHost,
	}
)
