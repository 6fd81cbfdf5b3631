package govern_test

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

var fuzzKey = govern.Key{Workspace: "default", Writers: govern.HostWriters}

// readerAccepted insists that a reader's error is a refusal, since any other would be a 500.
func readerAccepted(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && govern.CodeOf(err) == "" {
		t.Fatalf("not a refusal: %v", err)
	}
	return err == nil
}

// requireStorable fails on what a text column of PostgreSQL would refuse.
func requireStorable(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			t.Fatalf("%q cannot be stored", text)
		}
	}
}

func FuzzReadRegistration(f *testing.F) {
	const start = `{"kind":"host_runtime_registration","host":"h","bot_profile":{"id":"p"`
	f.Add(examples.Registration("https://shop.example"))
	for _, seed := range []string{
		"\ufeff" + start + `,"rules":null,"host":1},"rules":["\u0000"],"capabilities":null}`,
		start + `,"proposal_policy":{"expiry_writer":"host","expires_in":0.5,"kinds":["a"]}}}`,
		start + `},"capabilities":{"t":{"url":"https://h.example:8/#\u0000","version":1,"api_key_env":"K"},"u":[]}}`,
		start + `,"a":[{"Api-Key":["x"]}]}}`,
		start + `},"deep":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`,
		"\xff\xfe{\x00}\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := govern.ReadRegistration(file)
		if !readerAccepted(t, err) {
			return
		}
		requireStorable(t, r.Host, r.Profile)
		var bindings []govern.Binding
		for _, b := range r.Bindings {
			requireStorable(t, b.Name, b.URL, b.Version)
			bindings = append(bindings, b.Binding)
		}
		if shown, err := govern.ShowProfile(r.Document, bindings, govern.Key{}); err != nil || !shown.IsValid() {
			t.Fatalf("shown as %s: %v", shown, err)
		}
		stored := govern.StoredProfile{Document: r.Document, Bindings: bindings}
		if plan := govern.PlanImport(stored, r, bindings); plan.Outcome != govern.ImportUnchanged {
			t.Fatalf("importing it again would %v", plan.Changes)
		}
	})
}

func FuzzReadProposal(f *testing.F) {
	const start = `{"bot_profile_id":"p","kind":",\"status\":\"proposed\"","display":{"title":"\u0000"}`
	f.Add(examples.Proposal(1), "")
	f.Add([]byte(start+`,"payload":{"z":9007199254740993, "a":1.10,"e":1e400},"metadata":{"m":null},"expires_in":0.5}`), "k")
	f.Add([]byte(start+`,"runtime_context":{"host_organization_slug":"t","host_context":{"\u0061":[]}}}`), "鍵")
	f.Add([]byte(start+`,"expires_at":"2027-01-02t09:30:00+08:00","payload":{"s":"\ud83d"}}`), "\xff")
	f.Add([]byte(start+`,"runtime_context":{"host_context":{"organization_slug":42}},"payload":[ ],"expires_in":"60","idempotency_key":7}`), "7")
	f.Fuzz(func(t *testing.T, body []byte, header string) {
		request, err := govern.ReadProposal(fuzzKey, body, header)
		if !readerAccepted(t, err) {
			return
		}
		profile := govern.Profile{HasSink: true, Policy: govern.Policy{ExpiresIn: 60}}
		draft, err := profile.Admit(request, fuzzKey, govern.NewID(), time.Hour)
		if !readerAccepted(t, err) {
			return
		}
		requireStorable(t, draft.Kind, draft.IdempotencyKey, draft.HostTenant, draft.Title)

		var sent, delivered strictjson.Object
		if json.Unmarshal(body, &sent) != nil || strictjson.Unmarshal(draft.Body, &delivered) != nil {
			t.Fatalf("the request or its delivery is not JSON: %s", draft.Body)
		}
		for _, name := range []string{"display", "payload", "context_snapshot", "review_payload"} {
			if written := sent.Get(name); written.Kind() == jsontext.KindBeginObject && !bytes.Equal(written, delivered.Get(name)) {
				t.Fatalf("%s is delivered as %s", written, delivered.Get(name))
			}
		}
		if reply, err := draft.JSON(govern.RoleAgent); err != nil || !reply.IsValid() {
			t.Fatalf("shown as %s: %v", reply, err)
		}
		asked, askedErr := request.Fingerprint()
		stored, storedErr := draft.Fingerprint(draft.AskedExpiry)
		if askedErr != nil || storedErr != nil || !bytes.Equal(asked, stored) {
			t.Fatalf("sending it again would be no replay: %v, %v", askedErr, storedErr)
		}
	})
}

// requireSoundEvent fails unless the event could be stored, and read back.
func requireSoundEvent(t *testing.T, event govern.Event) {
	t.Helper()
	requireStorable(t, event.IdempotencyKey, event.HostRef)
	if event.IdempotencyKey == "" || event.Writer == govern.WriterTonetify {
		t.Fatalf("accepted with the key %q and the writer %s", event.IdempotencyKey, event.Writer)
	}
	encoded, err := strictjson.Marshal(event)
	if err != nil || !jsontext.Value(encoded).IsValid() || json.Unmarshal(encoded, new(govern.Event)) != nil {
		t.Fatalf("stored as %s: %v", encoded, err)
	}
}

func FuzzReadCallback(f *testing.F) {
	const start = `{"action_proposal_lifecycle":{"status":"accepted","writer":"surface"`
	f.Add([]byte(start+`,"contract_version":"v1","idempotency_key":"k","host_ref":1e400,"actor":{"a":1},"evidence":[]}}`), "")
	f.Add([]byte(start+`,"reason":"\u0000","occurred_at":"0001-01-01T00:00:00Z","own":{}},"beside":1}`), "k")
	f.Add([]byte(start+`,"proposal_id":"00000000-0000-0000-0000-000000000000"},"proposal_id":null}`), "k")
	f.Add([]byte(`{"action_proposal_lifecycle":{"status":"expired","writer":"tonetify"}}`), "k")
	f.Fuzz(func(t *testing.T, body []byte, header string) {
		fact, err := govern.ReadCallback(fuzzKey, uuid.Nil, body, header)
		if !readerAccepted(t, err) {
			return
		}
		requireSoundEvent(t, fact)
		if fact.Status.Undecided() {
			t.Fatalf("a host may report %q", fact.Status)
		}
	})
}

func FuzzReadReceipt(f *testing.F) {
	f.Add([]byte(`{"idempotency_key":"k","outcome":"succeeded","permit_id":"01a2b7da-02c4-7d55-a1b7-e83f6c90d214","evidence":{"n":1.10}}`), "")
	f.Add([]byte(`{"outcome":"failed","reason":"\u0000","actor":"mei","occurred_at":"9999-12-31T23:59:59.9999Z"}`), "k")
	f.Add([]byte(`{"outcome":"failed","permit_id":null,"outcome":"succeeded"}`), "k")
	f.Fuzz(func(t *testing.T, body []byte, header string) {
		receipt, err := govern.ReadReceipt(body, header)
		if !readerAccepted(t, err) {
			return
		}
		requireSoundEvent(t, receipt)
		if receipt.Outcome != govern.OutcomeSucceeded && receipt.Outcome != govern.OutcomeFailed {
			t.Fatalf("accepted the outcome %q", receipt.Outcome)
		}
	})
}
