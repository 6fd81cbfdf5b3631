package client_test

import (
	"encoding/json"
	"testing"

	"github.com/tonetify/govern/client"
)

func TestDisplayKeepsWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	const sent = `{"Title":"Something else","body":{"rows":1.50},"title":"Refund"}`
	var display client.Display
	must(t, json.Unmarshal([]byte(sent), &display))
	equal(t, "title", display.Title, "Refund")
	equal(t, "body", display.Body, "")

	again, err := json.Marshal(display)
	must(t, err)
	equal(t, "round trip", string(again), sent)
}
