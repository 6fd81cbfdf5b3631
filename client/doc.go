// Package client connects agents and hosts to Govern.
//
// An agent asks for an action with [Client.Propose] and learns what became of
// it with [Client.Wait], or follows many at once with [Client.Events].
//
// A host receives proposals through [SinkHandler], says what its reviewer
// decided with [Client.Report], and acts with [Client.Execute].
//
// # Retries
//
// A request that is safe to repeat is repeated, unchanged, after a 5xx or no
// answer, until its context ends or the retry window closes (see
// [WithRetryWindow]). A redemption and a tool call are never repeated.
//
// # Errors
//
// A refusal is an [*Error], and matches its [Code]:
//
//	if errors.Is(err, client.ErrAlreadyDecided) {
//
// Any other error from a write leaves open whether Govern stored it. Make the
// same call again to find out.
//
// # Numbers
//
// JSON that Govern only carries arrives as [encoding/json.RawMessage], so a
// 64-bit id or an amount of 1280.00 keeps its digits. To send such a number,
// use a RawMessage, an integer or an [encoding/json.Number], not a float64.
package client
