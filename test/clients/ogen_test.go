package clients_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-faster/jx"
	"github.com/ogen-go/ogen/ogenerrors"

	"github.com/tonetify/govern/test/clients/ogen"
)

// bearer is a key, which a client sends and a host expects.
type bearer string

func (b bearer) Key(context.Context, ogen.OperationName) (ogen.Key, error) {
	return ogen.Key{Token: string(b)}, nil
}

func (bearer) HostKey(context.Context, ogen.OperationName) (ogen.HostKey, error) {
	return ogen.HostKey{}, ogenerrors.ErrSkipClientSecurity
}

func (bearer) HandleKey(ctx context.Context, _ ogen.OperationName, _ ogen.Key) (context.Context, error) {
	return ctx, ogenerrors.ErrSkipServerSecurity
}

func (b bearer) HandleHostKey(ctx context.Context, _ ogen.OperationName, sent ogen.HostKey) (context.Context, error) {
	if sent.Token != string(b) {
		return ctx, ogenerrors.ErrSkipServerSecurity
	}
	return ctx, nil
}

// shop is a host made of the generated webhook server.
type shop struct{}

func (shop) ReceiveProposal(_ context.Context, p *ogen.Delivery, _ ogen.ReceiveProposalParams) (ogen.ReceiveProposalRes, error) {
	ref := ogen.NewOptReference(ogen.NewStringReference("order-" + p.Payload["order_id"].String()))
	return &ogen.ReceiveProposal2XXStatusCode{StatusCode: http.StatusOK, Response: ogen.ReceiveProposal2XX{HostRef: ref}}, nil
}

func (shop) ReceiveToolCall(_ context.Context, call *ogen.ToolCall, _ ogen.ReceiveToolCallParams) (ogen.ReceiveToolCallRes, error) {
	return &ogen.ReceiveToolCall2XXStatusCode{StatusCode: http.StatusOK, Response: call.Input}, nil
}

// as returns a function that takes the results of a call, and insists on a reply of the type T.
func as[T any](t *testing.T) func(reply any, err error) *T {
	return func(reply any, err error) *T {
		t.Helper()
		wanted, ok := reply.(*T)
		if !ok {
			t.Fatalf("got %T %+v (%v), want %T", reply, reply, err, wanted)
		}
		return wanted
	}
}

func ogenClient(t *testing.T, key string) *ogen.Client {
	t.Helper()
	client, err := ogen.NewClient(governURL, bearer(key))
	must(t, err)
	return client
}

// registerShop starts a host with a profile of the same name, and returns its client.
func registerShop(t *testing.T, name ogen.Name) *ogen.Client {
	t.Helper()
	ctx, admin, key := t.Context(), ogenClient(t, adminKey), rand.Text()
	webhooks, err := ogen.NewWebhookServer(shop{}, bearer(key))
	must(t, err)
	credential := as[ogen.AddCredentialCreated](t)(admin.AddCredential(ctx, &ogen.AddCredentialReq{Host: name, APIKey: key}))
	bind := func(webhook string) jx.Raw {
		server := httptest.NewServer(webhooks.Handler(webhook))
		t.Cleanup(server.Close)
		return fmt.Appendf(nil, `{"url":%q,"credential_id":%q}`, server.URL, credential.ID)
	}
	as[ogen.RegisterCreated](t)(admin.Register(ctx, &ogen.Registration{
		Kind: "host_runtime_registration", Host: string(name), BotProfile: ogen.RegistrationBotProfile{ID: string(name)},
		Capabilities: ogen.NewOptNilRegistrationCapabilities(ogen.RegistrationCapabilities{
			"action_proposal_sink": bind("delivery"), "event_advisor": bind("toolCall"),
		}),
	}, ogen.RegisterParams{}))
	as[ogen.Profile](t)(admin.GetProfile(ctx, ogen.GetProfileParams{ID: name}))
	as[ogen.Grant](t)(admin.CreateGrant(ctx, &ogen.GrantRequest{Host: name, Kinds: []ogen.Name{"refund_order"}}))
	return ogenClient(t, key)
}

func TestOgenClientAndHostTakeAProposalThroughTheLoop(t *testing.T) {
	ctx, name := t.Context(), ogen.Name(rand.Text())
	agent, host := ogenClient(t, agentKey), registerShop(t, name)

	advice := as[ogen.CallToolOK](t)(agent.CallTool(ctx, &ogen.ToolRequest{Input: jx.Raw(orderID)},
		ogen.CallToolParams{ID: name, Name: "event_advisor"}))
	equal(t, "the tool's output", advice.Output.String(), orderID)

	request := &ogen.ProposalRequest{
		BotProfileID: name, Kind: "refund_order", IdempotencyKey: ogen.NewOptNilString("refund"),
		Display: ogen.ProposalRequestDisplay{Title: "Refund an order"},
		Payload: ogen.NewOptNilProposalRequestPayload(ogen.ProposalRequestPayload{"order_id": jx.Raw(orderID)}),
	}
	id := as[ogen.CreateProposalCreatedHeaders](t)(agent.CreateProposal(ctx, request, ogen.CreateProposalParams{})).Response.ID
	equal(t, "the replay", as[ogen.ProposalHeaders](t)(agent.CreateProposal(ctx, request, ogen.CreateProposalParams{})).Response.ID, id)
	request.Kind = "another_kind"
	refusal := as[ogen.CreateProposalUnprocessableEntity](t)(agent.CreateProposal(ctx, request, ogen.CreateProposalParams{}))
	equal(t, "the refusal", refusal.Code, "idempotency_key_reused")

	delivered := as[ogen.Proposal](t)(agent.GetProposal(ctx, ogen.GetProposalParams{
		ID: id, Wait: ogen.NewOptFloat64(60), While: []ogen.Status{ogen.StatusProposed, ogen.StatusFailed},
	}))
	equal(t, "status", delivered.Status, ogen.StatusDelivered)
	equal(t, "host_ref", delivered.HostRef.Value, "order-"+orderID)

	accepted := as[ogen.ReportFactOKHeaders](t)(host.ReportFact(ctx, &ogen.Callback{
		ActionProposalLifecycle: ogen.CallbackActionProposalLifecycle{
			Status: ogen.CallbackActionProposalLifecycleStatusAccepted, Writer: ogen.CallbackActionProposalLifecycleWriterSurface,
			IdempotencyKey: ogen.NewOptNilString("accept"), Actor: ogen.NewOptActor(ogen.NewStringActor("mei")),
		},
	}, ogen.ReportFactParams{ID: id}))
	equal(t, "actor", accepted.Response.Proposal.Decision.Value.Actor.String, "mei")

	permit := as[ogen.Permit](t)(host.IssuePermit(ctx, ogen.IssuePermitParams{ID: id}))
	approved := as[ogen.Redemption](t)(host.RedeemPermit(ctx, &ogen.RedeemPermitReq{Credential: permit.Credential.Value}))
	equal(t, "the approved order", approved.Action.Payload["order_id"].String(), orderID)
	as[ogen.AddReceiptCreated](t)(host.AddReceipt(ctx, &ogen.ReceiptRequest{
		Outcome: ogen.OutcomeSucceeded, PermitID: ogen.NewOptNilUUID(permit.ID), IdempotencyKey: ogen.NewOptNilString("refund"),
	}, ogen.AddReceiptParams{ID: id}))

	trace := as[ogen.Trace](t)(host.GetTrace(ctx, ogen.GetTraceParams{ID: id}))
	equal(t, "status", trace.Proposal.Status, ogen.StatusExecuted)
	equal(t, "the permit", trace.Permits[0].State, ogen.PermitStateSucceeded)
	equal(t, "listed", as[ogen.ListProposalsOK](t)(host.ListProposals(ctx, ogen.ListProposalsParams{})).Data[0].ID, id)

	for params := (ogen.ReadFeedParams{Wait: ogen.NewOptFloat64(60)}); ; {
		page := as[ogen.ReadFeedOK](t)(host.ReadFeed(ctx, params))
		equal(t, "the feed ended before the receipt", len(page.Data) == 0, false)
		for _, event := range page.Data {
			if receipt, ok := event.GetReceipt(); ok {
				equal(t, "the receipt", receipt.Outcome, ogen.OutcomeSucceeded)
				return
			}
		}
		params.Cursor = ogen.NewOptString(page.NextCursor)
	}
}
