package host

import (
	"bytes"
	"encoding/json"
	"strings"
)

// A card is a review as the page shows it.
type card struct {
	review
	// Effect is the shop's own reading of the payload. If it has none, Problem says why.
	Effect, Problem string
	Case            []caseEntry
}

// A caseEntry is one part of the agent's review_payload.
type caseEntry struct {
	Label string
	Lines []string
}

func newCard(r review) card {
	c := card{review: r}
	if refund, err := readRefund(r.Proposal.Kind, r.Proposal.Payload); err != nil {
		c.Problem = err.Error()
	} else {
		c.Effect = refund.String()
	}
	for _, part := range members(r.Proposal.ReviewPayload) {
		entry := caseEntry{Label: strings.ReplaceAll(part.name, "_", " ")}
		var items []json.RawMessage
		if json.Unmarshal(part.value, &items) != nil {
			items = []json.RawMessage{part.value}
		}
		for _, item := range items {
			entry.Lines = append(entry.Lines, line(item))
		}
		c.Case = append(c.Case, entry)
	}
	return c
}

// line puts any JSON value into words. Govern does not fix the shape of a
// review_payload, and a reviewer should see all of it.
func line(value json.RawMessage) string {
	var words []string
	for _, m := range members(value) {
		words = append(words, m.name+": "+text(m.value))
	}
	if words == nil {
		return text(value)
	}
	return strings.Join(words, " · ")
}

func text(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

type member struct {
	name  string
	value json.RawMessage
}

// members returns an object's members in the agent's order, which a map would
// lose. Any other value has none.
func members(object json.RawMessage) []member {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil
	}
	var all []member
	for decoder.More() {
		token, _ := decoder.Token()
		var m member
		m.name, _ = token.(string)
		if decoder.Decode(&m.value) != nil {
			break
		}
		all = append(all, m)
	}
	return all
}
