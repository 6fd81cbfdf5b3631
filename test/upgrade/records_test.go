//go:build upgrade

package upgrade_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// records are the JSON that the API and the CLI show, by what was asked.
type records map[string]json.RawMessage

// read asks for everything that is stored. No worker may be running, or it would not hold still.
func (h *history) read() records {
	h.t.Helper()
	all := h.readTraces()
	for reader, key := range map[string]string{"admin": h.adminKey, "agent": h.agentKey, shop: shopKey, depot: depotKey} {
		for _, path := range []string{"action-proposals?limit=1000", "lifecycle-events?limit=1000", "discrepancies"} {
			all[path+" for the "+reader] = h.send(get(key, path), http.StatusOK).Body
		}
	}
	for _, path := range []string{"authority-grants", "bot-profiles/" + shop, "bot-profiles/" + depot} {
		all[path] = h.send(get(h.adminKey, path), http.StatusOK).Body
	}
	for _, command := range []string{"workspace list", "key list", "key list --workspace staging", "host list", "tools calls", "audit --limit 1000"} {
		all["govern "+command] = []byte(h.govern(strings.Fields(command + " --json")...))
	}
	return all
}

func (h *history) readTraces() records {
	h.t.Helper()
	traces := records{}
	for _, p := range h.proposals {
		traces[p.path("/trace")] = h.send(get(h.adminKey, p.path("/trace")), http.StatusOK).Body
	}
	return traces
}

func requireSame(t *testing.T, before, after records) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		for _, difference := range differences(name+": ", before[name], after[name]) {
			t.Error(difference)
		}
	}
}

// asWritten are the fields that hold a user's own JSON, to which nothing may be added.
var asWritten = []string{"display", "payload", "context_snapshot", "review_payload", "metadata", "host_context", "evidence"}

// differences lets Govern's objects gain fields, and allows no other change.
func differences(path string, before, after json.RawMessage) (found []string) {
	if bytes.Equal(before, after) {
		return nil
	}
	if was, is, ok := both[map[string]json.RawMessage](before, after); ok && was != nil && is != nil {
		for name := range was {
			switch {
			case name == "next_cursor":
				// It is opaque: an old one must work, but a new one may be spelt otherwise.
			case slices.Contains(asWritten, name) && !bytes.Equal(was[name], is[name]):
				found = append(found, fmt.Sprintf("%s.%s was %s, and is %s", path, name, was[name], is[name]))
			default:
				found = append(found, differences(path+"."+name, was[name], is[name])...)
			}
		}
		return found
	}
	if was, is, ok := both[[]json.RawMessage](before, after); ok && len(was) > 0 && len(was) == len(is) {
		for i := range was {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), was[i], is[i])...)
		}
		return found
	}
	return []string{fmt.Sprintf("%s was %s, and is %s", path, before, after)}
}

func both[T any](before, after []byte) (was, is T, ok bool) {
	ok = json.Unmarshal(before, &was) == nil && json.Unmarshal(after, &is) == nil
	return was, is, ok
}

func TestOnlyANewFieldIsNoDifference(t *testing.T) {
	t.Parallel()
	const before = `{"facts":[{"fee":1.10,"key":null}],"payload":{"a":1,"b":2}}`
	for after, want := range map[string]int{
		`{"facts":[{"fee":1.10,"key":null,"new":1}],"new":1,"payload":{"a":1,"b":2}}`: 0,

		`{"facts":[{"fee":1.1,"key":null}],"payload":{"a":1,"b":2}}`:     1,
		`{"facts":[{"fee":1.10}],"payload":{"a":1,"b":2}}`:               1,
		`{"facts":[{"fee":1.10,"key":{}}],"payload":{"a":1,"b":2}}`:      1,
		`{"facts":[{"fee":1.10,"key":null},{}],"payload":{"a":1,"b":2}}`: 1,
		`{"facts":[{"fee":1.10,"key":null}],"payload":{"b":2,"a":1}}`:    1,
	} {
		if got := differences("", []byte(before), []byte(after)); len(got) != want {
			t.Errorf("%s: got %q, want %d differences", after, got, want)
		}
	}
}
