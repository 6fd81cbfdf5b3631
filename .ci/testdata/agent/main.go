// Agent makes one proposal and sees it delivered. The install check builds it in
// a module of its own.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/tonetify/govern/client"
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	govern, err := client.New(os.Getenv("GOVERN_URL"), os.Getenv("GOVERN_AGENT_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	p, err := govern.Propose(ctx, client.Draft{
		Profile:        "operations_assistant",
		Kind:           "refund_order",
		IdempotencyKey: "install-check",
		Display:        client.Display{Title: "Refund an order"},
	})
	if err != nil {
		log.Fatal(err)
	}
	if p, err = govern.WaitWhile(ctx, p.ID, client.StatusProposed); err != nil {
		log.Fatal(err)
	}
	if p.Status != client.StatusDelivered {
		log.Fatalf("the proposal is %s, not delivered", p.Status)
	}
}
