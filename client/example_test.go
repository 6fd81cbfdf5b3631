package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tonetify/govern/client"
)

// An agent proposes a refund, and waits to hear what became of it.
func Example() {
	demo := startDemo() // A real Govern, with a host named "shop".
	defer demo.stop()
	ctx := context.Background()

	agent, err := client.New(demo.URL, demo.AgentKey)
	if err != nil {
		panic(err)
	}
	proposal, err := agent.Propose(ctx, client.Draft{
		Profile:        "shop",
		Kind:           "refund_order",
		IdempotencyKey: "refund-order-7731",
		HostContext:    client.Tenant("harbour-tickets"),
		Display:        client.Display{Title: "Refund order 7731"},
		Payload:        json.RawMessage(`{"order_id": 7731, "amount": 2400.00}`),
		ExpiresIn:      24 * time.Hour,
	})
	if err != nil {
		panic(err)
	}

	go demo.reject(proposal.ID, "The tickets were used.")

	proposal, err = agent.Wait(ctx, proposal.ID)
	if err != nil {
		panic(err)
	}
	fmt.Println(proposal.Status, "-", proposal.Decision.Reason)
	// Output: rejected - The tickets were used.
}

func ExampleClient_Withdraw() {
	demo := startDemo()
	defer demo.stop()
	id := demo.propose()
	demo.reject(id, "Not needed.")

	_, err := demo.agent.Withdraw(context.Background(), id)
	if errors.Is(err, client.ErrAlreadyDecided) {
		fmt.Println("too late")
	}
	// Output: too late
}

func ExampleClient_Events() {
	demo := startDemo()
	defer demo.stop()
	demo.reject(demo.propose(), "Not needed.")

	cursor := client.FromStart // or the one that you stored
	for event, err := range demo.agent.Events(context.Background(), cursor) {
		if err != nil {
			panic(err)
		}
		fmt.Println(event.Status, "by", event.Writer)
		demo.storeCursor(event.Resume)
		if event.Status == client.StatusRejected {
			break
		}
	}
	// Output:
	// proposed by tonetify
	// rejected by surface
}

func ExampleClient_CallTool() {
	demo := startDemo()
	defer demo.stop()

	tool, err := client.ToolHandler([]string{demo.hostKey}, func(_ context.Context, call *client.Invocation) (any, error) {
		return "no refund is due at " + call.RuntimeContext.HostTenant, nil
	})
	if err != nil {
		panic(err)
	}
	demo.serve(tool)

	result, err := demo.agent.CallTool(context.Background(), client.ToolCall{
		Profile:     "shop",
		Tool:        "advisor",
		HostContext: client.Tenant("harbour-tickets"),
		Input:       map[string]string{"event_state": "scheduled"},
	})
	if err != nil {
		panic(err)
	}
	fmt.Printf("version %s: %s\n", result.Version, result.Output)
	// Output: version 1: "no refund is due at harbour-tickets"
}

func ExampleSinkHandler() {
	demo := startDemo()
	defer demo.stop()

	auth := client.Auth{Keys: []string{demo.hostKey}, SigningSecret: demo.signingSecret}
	sink, err := client.SinkHandler(auth, func(_ context.Context, p *client.Proposal) (string, error) {
		// INSERT INTO reviews (proposal_id, …) … ON CONFLICT (proposal_id) DO NOTHING
		fmt.Printf("%s: %s\n", p.Display.Title, p.Payload)
		return "review-" + p.ID, nil
	})
	if err != nil {
		panic(err)
	}
	demo.serve(sink)

	demo.deliver(demo.propose())
	// Output: Refund an order: {"order_id":9007199254740993,"amount":2400.00}
}

// A host's reviewer has pressed Accept.
func ExampleClient_Execute() {
	demo := startDemo()
	defer demo.stop()
	ctx, host, id := context.Background(), demo.host, demo.propose()

	proposal, err := host.Report(ctx, id, client.Fact{Status: client.StatusAccepted, Actor: "mei@example.com"})
	if err != nil {
		panic(err)
	}
	if proposal.Status != client.StatusAccepted {
		return // It was withdrawn, or its time ran out.
	}

	proposal, err = host.Execute(ctx, id, func(_ context.Context, action client.Action) (any, error) {
		var refund struct {
			OrderID int64       `json:"order_id"`
			Amount  json.Number `json:"amount"`
		}
		if err := json.Unmarshal(action.Payload, &refund); err != nil {
			return nil, client.NothingChanged(err)
		}
		fmt.Println("refunding", refund.Amount, "on order", refund.OrderID)
		return map[string]string{"refund_id": "re_51"}, nil
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(proposal.Status)
	// Output:
	// refunding 2400.00 on order 9007199254740993
	// executed
}

// The call to the bank timed out, so the money may or may not have moved.
func ExampleUnsettledError() {
	demo := startDemo()
	defer demo.stop()
	ctx, host, id := context.Background(), demo.host, demo.accepted()
	refund := func(context.Context, client.Action) (any, error) { return nil, errors.New("the bank did not answer") }

	_, err := host.Execute(ctx, id, refund)
	if owed, ok := errors.AsType[*client.UnsettledError](err); ok {
		_, err = host.Execute(ctx, id, refund)
		fmt.Println("a second try is refused:", errors.Is(err, client.ErrPermitOutstanding))

		// Later, the bank's statement shows the refund.
		owed.Receipt.Outcome = client.OutcomeSucceeded
		proposal, err := host.SendReceipt(ctx, id, owed.Receipt)
		if err != nil {
			panic(err)
		}
		fmt.Println(proposal.Status)
	}
	// Output:
	// a second try is refused: true
	// executed
}
