package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// storedPeriod is how far back the stored proposals go.
const storedPeriod = 30 * 24 * time.Hour

func million(ctx context.Context, r *rig) error {
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	originals, err := r.variedProposals(ctx)
	if err != nil {
		return err
	}
	empty, err := r.costs(ctx, worker)
	if err != nil {
		return err
	}

	n := r.scaled(1_000_000)
	progress("storing %d proposals", n)
	if err := r.clone(ctx, originals, n, storedPeriod, earlyTenant(n)); err != nil {
		return err
	}
	full, err := r.costs(ctx, worker)
	if err != nil {
		return err
	}
	r.record("end to end", full.stream, noTarget)
	r.record("end to end, against an empty database", full.stream.over(empty.stream), atLeast(0.8))
	// The bound is the noise between two runs on the same database.
	r.record("time to expire a batch, against an empty database", full.expiry.over(empty.expiry), atMost(1.2))
	r.record("PostgreSQL's work for an idle worker", full.sweeps, noTarget)
	r.record("that work, against an empty database", full.sweeps.over(empty.sweeps), atMost(1.2))

	old, err := r.oldProposal(ctx)
	if err != nil {
		return err
	}
	return errors.Join(r.timeReads(ctx, old), r.timeTenants(ctx), r.timeConsole(ctx, old), r.timeCommands(ctx, old))
}

// variedProposals makes a history to copy: ten hosts and seven kinds, mostly executed.
func (r *rig) variedProposals(ctx context.Context) ([]proposal, error) {
	var made []proposal
	for i := range 10 {
		h, err := r.register(ctx, fmt.Sprint("host-", i), r.host.sink)
		if err != nil {
			return nil, err
		}
		for _, facts := range []string{
			"", "accepted", "rejected", "accepted executed", "accepted executed",
			"accepted executed", "accepted executed", "accepted executed", "accepted executed", "accepted executed",
		} {
			h.kind = fmt.Sprint("kind-", len(made)%7)
			p, err := r.propose(ctx, h, newPayload(200))
			if err != nil {
				return nil, err
			}
			if err := r.awaitRecorded(ctx); err != nil {
				return nil, err
			}
			for status := range strings.FieldsSeq(facts) {
				if err := r.callBack(ctx, h, p, status); err != nil {
					return nil, err
				}
			}
			made = append(made, p)
		}
	}
	return made, nil
}

// costs are what should not grow with the number of proposals stored.
type costs struct {
	sweeps, stream, expiry quantity
}

func (r *rig) costs(ctx context.Context, worker *process) (c costs, err error) {
	// As autovacuum and the checkpointer would long since have left it.
	for _, tidy := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if _, err := r.db.Exec(ctx, tidy); err != nil {
			return c, err
		}
	}
	if err := pause(ctx, quietAfter); err != nil {
		return c, err
	}
	backends, err := r.backends(ctx, worker)
	if err != nil {
		return c, err
	}
	if c.sweeps, err = coreShare(ctx, r.scaledTime(10*time.Second), backends...); err != nil {
		return c, err
	}
	if c.stream, err = r.stream(ctx, clients, r.scaled(15_000), typicalPayload, r.host); err != nil {
		return c, err
	}
	if err := r.storeOverdue(ctx, r.scaled(20_000)); err != nil {
		return c, err
	}
	took, err := r.awaitExpiry(ctx)
	c.expiry = seconds(took)
	return c, err
}

// oldProposal finds one from the middle of the stored period.
func (r *rig) oldProposal(ctx context.Context) (p proposal, err error) {
	const query = `SELECT id::text, idempotency_key FROM proposals WHERE id = (
		SELECT proposal_id FROM attempts WHERE started_at > now() - $1::interval ORDER BY proposal_id LIMIT 1)`
	err = r.db.QueryRow(ctx, query, storedPeriod/2).Scan(&p.ID, &p.key)
	return p, err
}
