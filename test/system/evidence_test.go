//go:build system

package system_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/caller"
)

const maxViolationsShown = 20

type proposalPage struct {
	Data   []struct{ ID string } `json:"data"`
	Cursor string                `json:"next_cursor"`
}

// requirePromisesKept waits for the run to come to rest, and audits it.
func (c *clients) requirePromisesKept(t *testing.T) audit.Evidence {
	t.Helper()
	evidence := c.gather(t)
	violations := audit.Check(evidence)
	for _, v := range violations[:min(len(violations), maxViolationsShown)] {
		t.Error(v)
	}
	if len(violations) > 0 {
		t.Fatalf("%d violations; repeat with SEED=%d", len(violations), *seed)
	}
	if len(evidence.Acknowledged) == 0 {
		t.Fatal("no proposal was acknowledged, so the audit shows nothing")
	}
	if evidence.Neighbour != nil && len(evidence.Neighbour.Queued) == 0 {
		t.Fatal("the neighbour queued no job, so the audit shows nothing")
	}
	return evidence
}

// gather reads on when the run does not come to rest, since the audit then says why.
func (c *clients) gather(t *testing.T) (e audit.Evidence) {
	t.Helper()
	ctx := t.Context()
	// A long run can leave a long backlog.
	if err := awaitWithin(ctx, patience+time.Duration(c.orders.Load())*10*time.Millisecond, c.atRest); err != nil {
		t.Error(err)
	}
	// A worker may still record a delivery that the host's facts overtook. The feed then
	// gets ahead of the traces, and they are read again.
	var err error
	for settled := false; !settled; {
		_, before := c.told()
		e.Traces, err = c.traces(ctx)
		must(t, err)
		stored := 0
		for _, trace := range e.Traces {
			stored += len(trace.Facts) + len(trace.Receipts)
		}
		if err := await(ctx, func(context.Context) error {
			if e.Acknowledged, e.Feed = c.told(); len(e.Feed) < stored {
				return fmt.Errorf("the feed has carried %d of %d events", len(e.Feed), stored)
			}
			return nil
		}); err != nil {
			t.Error(err)
		}
		settled = len(e.Feed) <= stored || len(e.Feed) == len(before)
	}
	e.Host, err = c.hostLog(ctx)
	must(t, err)
	e.Host.Reports = append(e.Host.Reports, c.rejections...)
	if c.neighbour != nil {
		e.Neighbour = c.restNeighbour(t)
	}
	return e
}

// restNeighbour stops the neighbour's orders, and returns its account once that is in order or will not be.
func (c *clients) restNeighbour(t *testing.T) (log *audit.NeighbourLog) {
	t.Helper()
	_, err := c.neighbour.send(t.Context(), httpPort, caller.Request{Method: http.MethodPost, Path: "/rest"})
	must(t, err)
	if err := await(t.Context(), func(ctx context.Context) error {
		latest, err := c.neighbour.account(ctx)
		if err != nil {
			return err
		}
		log = latest
		if violations := log.Check(); len(violations) > 0 {
			return errors.New(violations[0].String())
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
	return log
}

func (n *node) account(ctx context.Context) (log *audit.NeighbourLog, err error) {
	err = n.ask(ctx, caller.Request{Method: http.MethodGet, Path: "/log"}, &log)
	return log, err
}

func (c *clients) atRest(ctx context.Context) error {
	var waiting proposalPage
	if err := c.read(ctx, "/api/action-proposals?status=proposed&limit=1", &waiting); err != nil {
		return err
	}
	if len(waiting.Data) > 0 {
		return fmt.Errorf("proposal %s is not delivered", waiting.Data[0].ID)
	}
	var reviews int
	if err := c.host.ask(ctx, caller.Request{Method: http.MethodGet, Path: "/reviews"}, &reviews); err != nil {
		return err
	}
	if reviews > 0 {
		return fmt.Errorf("the host has %d reviews to finish", reviews)
	}
	return nil
}

// traces reads the record of every proposal that Govern lists, acknowledged or not.
func (c *clients) traces(ctx context.Context) ([]audit.Trace, error) {
	var ids []string
	for cursor := ""; ; {
		var page proposalPage
		if err := c.read(ctx, "/api/action-proposals?limit=1000"+cursor, &page); err != nil {
			return nil, err
		}
		for _, p := range page.Data {
			ids = append(ids, p.ID)
		}
		if page.Cursor == "" {
			break
		}
		cursor = "&cursor=" + url.QueryEscape(page.Cursor)
	}
	traces := make([]audit.Trace, len(ids))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for i, id := range ids {
		readers.Go(func() error { return c.read(ctx, "/api/action-proposals/"+id+"/trace", &traces[i]) })
	}
	return traces, readers.Wait()
}
