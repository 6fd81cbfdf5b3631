package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// chainTimes is how long a permit, its redemption and its receipt took.
type chainTimes [3]time.Duration

func permits(ctx context.Context, r *rig) error {
	if _, err := r.govern(ctx, "host", "require-permits", r.host.name); err != nil {
		return err
	}
	lone, crowd := r.scaled(300), r.scaled(4000)
	// A limit makes every permit count against the grant's one row.
	grant := fmt.Sprintf(`{"host":%q,"kinds":[%q],"max_permits":%d}`, r.host.name, r.host.kind, lone+crowd)
	if err := r.post(ctx, r.adminKey, "/api/authority-grants", grant, nil); err != nil {
		return err
	}
	if _, err := r.startWorker(ctx, busyHost); err != nil {
		return err
	}
	proposals, err := r.create(ctx, r.host, lone+crowd)
	if err != nil {
		return err
	}
	if err := r.awaitRecorded(ctx); err != nil {
		return err
	}
	if _, err := together(ctx, clients, len(proposals), func(ctx context.Context, i int) error {
		return r.callBack(ctx, r.host, proposals[i], "accepted")
	}); err != nil {
		return err
	}

	var steps [len(chainTimes{})]durations
	for _, p := range proposals[:lone] {
		took, err := r.execute(ctx, p)
		if err != nil {
			return err
		}
		for i := range steps {
			steps[i] = append(steps[i], took[i])
		}
	}
	for i, step := range []string{"permit", "redemption", "receipt"} {
		r.record(step+" when idle, p50", steps[i].p50(), atMost(5))
	}

	took, err := together(ctx, clients, crowd, func(ctx context.Context, i int) error {
		_, err := r.execute(ctx, proposals[lone+i])
		return err
	})
	if err != nil {
		return err
	}
	r.record("whole chains on one grant", perSecond(crowd, took), atLeast(500))
	return nil
}

func (r *rig) execute(ctx context.Context, p proposal) (took chainTimes, err error) {
	var permit struct {
		ID         string `json:"id"`
		Credential string `json:"credential"`
	}
	step := func(i int, path, body string, reply any) {
		if err == nil {
			began := time.Now()
			err = r.post(ctx, r.host.key, path, body, reply)
			took[i] = time.Since(began)
		}
	}
	step(0, p.path()+"/permits", "{}", &permit)
	step(1, "/api/execution-permits/redeem", fmt.Sprintf(`{"credential":%q}`, permit.Credential), nil)
	step(2, p.path()+"/receipts", fmt.Sprintf(`{"idempotency_key":"done","outcome":"succeeded","permit_id":%q}`, permit.ID), nil)
	return took, err
}

func tools(ctx context.Context, r *rig) error {
	const input = `{"input":{"order_id":1042}}`
	direct, err := oneByOne(ctx, r.scaled(2000), func(ctx context.Context, _ int) error {
		return r.send(ctx, request{method: http.MethodPost, url: r.host.sink.server.URL + "/tool", body: input})
	})
	if err != nil {
		return err
	}
	through, err := oneByOne(ctx, r.scaled(2000), func(ctx context.Context, _ int) error {
		return r.post(ctx, r.agentKey, "/api/bot-profiles/"+r.host.name+"/tools/"+toolName, input, nil)
	})
	if err != nil {
		return err
	}
	r.record("added to a direct call, p50", millis(through.percentile(50)-direct.percentile(50)), atMost(2))
	return nil
}
