package govern

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

const callbackEnvelope = "action_proposal_lifecycle"

// ReadCallback reads the fact in a lifecycle callback. A fact that is not the key's to write
// is refused here already, since mending the rest of it would not help.
func ReadCallback(key Key, proposalID uuid.UUID, body []byte, headerKey string) (Event, error) {
	var sent struct {
		Fact *struct {
			sentDetail
			ProposalID *string        `json:"proposal_id"`
			Status     Status         `json:"status"`
			Writer     Writer         `json:"writer"`
			HostRef    jsontext.Value `json:"host_ref"`
			Others     jsontext.Value `json:",embed"`
		} `json:"action_proposal_lifecycle"`
		ProposalID *string        `json:"proposal_id"`
		Others     jsontext.Value `json:",embed"`
	}
	if err := decode(body, "", &sent); err != nil {
		return Event{}, err
	}
	if sent.Fact == nil {
		return Event{}, Invalid(callbackEnvelope, "is required: it is the object that holds status and writer")
	}
	for _, named := range []*string{sent.ProposalID, sent.Fact.ProposalID} {
		if named != nil && !strings.EqualFold(*named, proposalID.String()) {
			return Event{}, FieldErrorf(CodeProposalMismatch, "proposal_id", "differs from the proposal in the path")
		}
	}
	fact := Event{Status: sent.Fact.Status, Writer: sent.Fact.Writer}
	var refErr, extraErr error
	fact.HostRef, refErr = ReadReference("host_ref", sent.Fact.HostRef)
	fact.Extra, extraErr = extraFields(sent.Fact.Others, sent.Others)
	err := cmp.Or(
		checkContractVersion(sent.Fact.ContractVersion),
		checkWord(CodeInvalidStatus, "status", fact.Status, Statuses),
		checkWord(CodeInvalidWriter, "writer", fact.Writer, writers),
		key.MayReport(fact),
		sent.Fact.fill(&fact, headerKey),
		refErr, extraErr,
	)
	return fact, err
}

// extraFields gathers the host's own fields. Any beside the envelope are kept
// too, under a name that none inside it is likely to have.
func extraFields(inside, beside jsontext.Value) (jsontext.Value, error) {
	if len(beside) == 0 {
		return inside, nil
	}
	var extra strictjson.Object
	if len(inside) > 0 {
		if err := decode(inside, callbackEnvelope, &extra); err != nil {
			return nil, err
		}
	}
	extra.Set("outside_"+callbackEnvelope, beside)
	return extra.JSON(), nil
}
