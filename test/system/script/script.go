// Package script is how a test tells the host in its container what to do.
package script

// Verdict is what the host does with a proposal. It travels in the proposal's payload,
// so one seed settles it on both sides.
type Verdict string

// The verdicts. Where permits are required, the host tries to execute under every one.
const (
	Ignore Verdict = "ignore"
	Reject Verdict = "reject"
	Accept Verdict = "accept"
	// Race accepts, and starts two executors that know nothing of each other.
	Race Verdict = "race"
	// Reverse accepts, and rejects while the executor holds an unredeemed permit.
	Reverse Verdict = "reverse"
)

// Verdicts lists them all.
var Verdicts = []Verdict{Ignore, Reject, Accept, Race, Reverse}

// Mode is how the sink treats a delivery.
type Mode string

// The modes.
const (
	Healthy Mode = "healthy"
	// Slow keeps the proposal, and answers after longer than a takeover takes.
	Slow Mode = "slow"
	// Failing answers 500 or 503.
	Failing Mode = "failing"
	// Stalling holds the request until the mode changes, and then fails it.
	Stalling Mode = "stalling"
	// Losing keeps the proposal, and drops the connection.
	Losing Mode = "losing"
)

// Sink is the body of PUT /sink. With From, the mode applies to that IP address alone.
type Sink struct {
	Mode Mode
	From string
}

// Mishaps names everything that the host makes go wrong for itself.
var Mishaps = []string{
	LostFactReply, LostPermitReply, LostRedemptionReply, LostReceiptReply,
	CrashAfterAsking, CrashBeforeRedeeming, CrashBeforeActing, CrashAfterActing, CrashAfterReceipt,
}

// The mishaps.
const (
	LostFactReply        = "lost the reply to a fact"
	LostPermitReply      = "lost the reply with a permit"
	LostRedemptionReply  = "lost the reply to a redemption"
	LostReceiptReply     = "lost the reply to a receipt"
	CrashAfterAsking     = "crashed before noting its permit"
	CrashBeforeRedeeming = "crashed before redeeming"
	CrashBeforeActing    = "crashed between redeeming and acting"
	CrashAfterActing     = "crashed after acting"
	CrashAfterReceipt    = "crashed after the receipt"
)

// Key is the sink's key, and so the callback key, of the host with that name.
func Key(host string) string { return "system-suite-key-of-" + host }
