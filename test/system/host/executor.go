package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/script"
)

// executor acts whenever a redemption succeeds, and checks nothing for itself: only Govern
// stands between it and a second or an unapproved refund.
type executor struct {
	clerk
	reverse bool

	// What a real executor would keep in its database, and so all that survives a crash.
	permitID string
	acted    bool
}

func (x *executor) run(ctx context.Context) error {
	for {
		if done, err := x.resume(ctx); done || err != nil {
			return err
		}
	}
}

// resume does what an executor does on starting. A crash is an early return.
func (x *executor) resume(ctx context.Context) (done bool, err error) {
	if x.permitID == "" {
		return x.execute(ctx)
	}
	outcome := "failed"
	if x.acted {
		outcome = "succeeded"
	}
	if err := x.sendReceipt(ctx, x.permitID, outcome); err != nil || x.suffers(script.CrashAfterReceipt) {
		return false, err
	}
	x.permitID = ""
	return x.acted, nil
}

func (x *executor) execute(ctx context.Context) (done bool, err error) {
	reply, err := x.post(ctx, x.path("/permits"), script.LostPermitReply, struct{}{})
	if err != nil {
		return false, err
	}
	switch reply.Conflict() {
	case "not_accepted", "discrepancy_open":
		return true, nil
	case "permit_outstanding":
		x.yield()
		return false, nil
	}
	var permit struct{ ID, Credential string }
	if err := reply.Decode(&permit); err != nil {
		return false, fmt.Errorf("ask for a permit: %w", err)
	}
	if x.suffers(script.CrashAfterAsking) {
		return false, nil
	}
	x.permitID = permit.ID
	if x.suffers(script.CrashBeforeRedeeming) {
		return false, nil
	}
	if x.reverse {
		if err := x.reportFact(ctx, "rejected", "surface"); err != nil {
			return false, err
		}
	}
	if err := x.redeemAndAct(ctx, permit.Credential); err != nil {
		return false, err
	}
	if x.acted && x.suffers(script.CrashAfterActing) {
		// The host's own queue hands out the unfinished job again, credential and all.
		return false, x.redeemAndAct(ctx, permit.Credential)
	}
	return false, nil
}

func (x *executor) redeemAndAct(ctx context.Context, credential string) error {
	reply, err := x.post(ctx, "/api/execution-permits/redeem", script.LostRedemptionReply, map[string]string{"credential": credential})
	if err != nil {
		return err
	}
	if reply.Conflict() != "" {
		x.yield()
		return nil
	}
	var redemption struct {
		Action struct{ Payload json.RawMessage }
	}
	if err := reply.Decode(&redemption); err != nil {
		return fmt.Errorf("redeem: %w", err)
	}
	if x.suffers(script.CrashBeforeActing) {
		return nil
	}
	x.acted = true
	x.host.record(func(l *audit.HostLog) {
		l.Actions = append(l.Actions, audit.Action{ProposalID: x.delivery.ID, PermitID: x.permitID, Payload: string(redemption.Action.Payload)})
	})
	return nil
}

// yield keeps two rivals from replacing each other's permits for ever.
func (x *executor) yield() { time.Sleep(time.Duration(x.luck.Int64N(int64(300 * time.Millisecond)))) }
