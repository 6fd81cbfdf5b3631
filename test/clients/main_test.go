package clients_test

import (
	"os"
	"testing"
)

// govern dev exports these.
var (
	governURL      = os.Getenv("GOVERN_URL")
	adminKey       = os.Getenv("GOVERN_ADMIN_KEY")
	agentKey       = os.Getenv("GOVERN_AGENT_KEY")
	exampleHostKey = os.Getenv("HOST_TONETIFY_API_KEY")
)

// orderID is a number that a float would round, so it shows whether a client keeps a payload as written.
const orderID = "9007199254740993"

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
