package main

import (
	"context"
	"errors"
	"fmt"
)

// earlyTenant owns the oldest fiftieth of n stored proposals, so a list that walks down from the newest would pass all the others first.
func earlyTenant(n int) overrides {
	return overrides{"host_tenant": fmt.Sprintf("CASE WHEN c.n <= %d THEN 'early' ELSE 'tenant-' || c.n %% 997 END", n/50)}
}

// timeTenants times the same reads with an admin's key and with tenants' keys: one whose
// proposals are spread among all the others, one whose proposals are all old, and one that has none.
func (r *rig) timeTenants(ctx context.Context) error {
	keys := [][2]string{{"admin", r.adminKey}}
	for _, tenant := range []string{"tenant-3", "early", "absent"} {
		key, err := r.govern(ctx, "key", "create", "--role", "viewer", "--tenant", tenant)
		if err != nil {
			return err
		}
		keys = append(keys, [2]string{"key of " + tenant, key})
	}
	var err error
	for _, read := range [][2]string{
		{"list", proposalsPath},
		{"list by a common status", proposalsPath + "?status=executed"},
		{"list by a rarer status", proposalsPath + "?status=rejected"},
		{"list by a status that none has", proposalsPath + "?status=failed"},
		{"list by host and kind", proposalsPath + "?host=host-3&kind=kind-3"},
		{"feed", "/api/lifecycle-events"},
	} {
		for _, key := range keys {
			err = errors.Join(err, r.timeRead(ctx, key[0]+", "+read[0], atMost(20), func(ctx context.Context) error { return r.get(ctx, key[1], read[1], nil) }))
		}
	}
	return err
}
