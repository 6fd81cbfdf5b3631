// Package examples embeds the sample messages that the guides use, for programs
// that run without a checkout.
package examples

import (
	_ "embed"
	"strconv"
	"strings"
)

// HostURL is where registration.json expects an example host.
const HostURL = "http://127.0.0.1:8081"

//go:embed registration.json
var registration string

//go:embed proposal.json
var proposal string

// Registration returns registration.json for an example host at baseURL.
func Registration(baseURL string) []byte {
	return []byte(strings.ReplaceAll(registration, HostURL, baseURL))
}

// Proposal returns proposal.json for another order. The number sets the
// idempotency key too, and an example host refunds an order only once.
func Proposal(order int64) []byte {
	return []byte(strings.ReplaceAll(proposal, "7731", strconv.FormatInt(order, 10)))
}
