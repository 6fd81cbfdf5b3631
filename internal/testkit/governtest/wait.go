package governtest

import (
	"net/http"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
)

// Patience is how long a test waits for what should happen. It is generous, so that a busy machine fails nothing.
const Patience = 45 * time.Second

// Eventually waits until the condition holds, or ends the test.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Proposal reads a proposal as an admin.
func (e *Env) Proposal(id string) client.Proposal {
	e.T.Helper()
	return Decode[client.Proposal](e.Get(e.AdminKey, "/api/action-proposals/"+id).Want(http.StatusOK))
}

// Trace reads a proposal's trace as an admin.
func (e *Env) Trace(id string) client.Trace {
	e.T.Helper()
	return Decode[client.Trace](e.Get(e.AdminKey, "/api/action-proposals/"+id+"/trace").Want(http.StatusOK))
}

// WaitForStatus returns the proposal once it has the status.
func (e *Env) WaitForStatus(id string, status client.Status) (proposal client.Proposal) {
	e.T.Helper()
	Eventually(e.T, "the status "+string(status), func() bool {
		proposal = e.Proposal(id)
		return proposal.Status == status
	})
	return proposal
}
