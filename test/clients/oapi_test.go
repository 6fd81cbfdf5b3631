package clients_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/tonetify/govern/test/clients/oapi"
)

func oapiClient(t *testing.T, key string) *oapi.ClientWithResponses {
	t.Helper()
	client, err := oapi.NewClientWithResponses(governURL, oapi.WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+key)
		return nil
	}))
	must(t, err)
	return client
}

// answered insists that a call got a reply with the status.
func answered(t *testing.T, status int, reply interface{ StatusCode() int }, err error) {
	t.Helper()
	must(t, err)
	if reply.StatusCode() != status {
		t.Fatalf("got %d, want %d: %s", reply.StatusCode(), status, reply)
	}
}

// The example host takes the delivery, and the test then decides and executes in its name.
func TestOapiCodegenClientTakesAProposalThroughTheLoop(t *testing.T) {
	ctx, agent, host := t.Context(), oapiClient(t, agentKey), oapiClient(t, exampleHostKey)
	end, err := host.ReadFeedWithResponse(ctx, &oapi.ReadFeedParams{Cursor: new("now")})
	answered(t, http.StatusOK, end, err)

	request := oapi.ProposalRequest{
		BotProfileId: "operations_assistant", Kind: "refund_order", IdempotencyKey: new(rand.Text()),
		RuntimeContext: &oapi.RuntimeContextRequest{HostOrganizationSlug: new("harbour-tickets")},
		Display:        oapi.ProposalRequest_Display{Title: "Refund an order"},
		Payload:        &map[string]json.RawMessage{"order_id": []byte(orderID)},
	}
	created, err := agent.CreateProposalWithResponse(ctx, nil, request)
	answered(t, http.StatusCreated, created, err)
	id := created.JSON201.Id
	request.Kind = "another_kind"
	refused, err := agent.CreateProposalWithResponse(ctx, nil, request)
	answered(t, http.StatusUnprocessableEntity, refused, err)
	equal(t, "the refusal", refused.ApplicationproblemJSON422.Code, "idempotency_key_reused")

	delivered, err := agent.GetProposalWithResponse(ctx, id, &oapi.GetProposalParams{
		Wait: new(60.0), While: &[]oapi.Status{oapi.StatusProposed, oapi.StatusFailed},
	})
	answered(t, http.StatusOK, delivered, err)
	equal(t, "status", delivered.JSON200.Status, oapi.StatusDelivered)

	accepted, err := host.ReportFactWithResponse(ctx, id, nil, oapi.Callback{
		ActionProposalLifecycle: oapi.Callback_ActionProposalLifecycle{
			Status: oapi.CallbackActionProposalLifecycleStatusAccepted, Writer: oapi.CallbackActionProposalLifecycleWriterSurface,
			IdempotencyKey: new("accept"),
		},
	})
	answered(t, http.StatusOK, accepted, err)
	equal(t, "decision", accepted.JSON200.Proposal.Decision.Status, oapi.ProposalDecisionStatusAccepted)

	permit, err := host.IssuePermitWithResponse(ctx, id)
	answered(t, http.StatusCreated, permit, err)
	approved, err := host.RedeemPermitWithResponse(ctx, oapi.RedeemPermitJSONRequestBody{Credential: *permit.JSON201.Credential})
	answered(t, http.StatusOK, approved, err)
	equal(t, "the approved order", string(approved.JSON200.Action.Payload["order_id"]), orderID)
	receipt, err := host.AddReceiptWithResponse(ctx, id, nil, oapi.ReceiptRequest{
		Outcome: oapi.OutcomeSucceeded, PermitId: &permit.JSON201.Id, IdempotencyKey: new("refund"),
	})
	answered(t, http.StatusCreated, receipt, err)

	trace, err := agent.GetTraceWithResponse(ctx, id)
	answered(t, http.StatusOK, trace, err)
	equal(t, "status", trace.JSON200.Proposal.Status, oapi.StatusExecuted)
	equal(t, "the permit", trace.JSON200.Permits[0].State, oapi.PermitStateSucceeded)

	for cursor := end.JSON200.NextCursor; ; {
		page, err := host.ReadFeedWithResponse(ctx, &oapi.ReadFeedParams{Cursor: &cursor, Wait: new(60.0)})
		answered(t, http.StatusOK, page, err)
		equal(t, "the feed ended before the receipt", len(page.JSON200.Data) == 0, false)
		for _, item := range page.JSON200.Data {
			event, err := item.ValueByDiscriminator()
			must(t, err)
			if receipt, ok := event.(oapi.Receipt); ok && receipt.ProposalId == id {
				return
			}
		}
		cursor = page.JSON200.NextCursor
	}
}
