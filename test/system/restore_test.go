//go:build system

package system_test

import (
	"slices"
	"testing"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/script"
)

// The loss is the one that an operator can really cause: restoring yesterday's backup.
// The audit must name the proposal made since, and find no fault with the others.
func TestAuditCatchesAPlantedLoss(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startCluster(t)
	inPostgres := func(command ...string) {
		_, err := c.postgres.exec(ctx, "", []string{"PGUSER=govern"}, command...)
		must(t, err)
	}

	must(t, c.proposeSteadily(ctx, 50, 100, c.mixedDrafts(), nil))
	c.requirePromisesKept(t)
	// A worker that has stopped has recorded all that it did.
	for _, worker := range c.workers {
		must(t, worker.stop(ctx))
	}
	inPostgres("pg_dump", "--format=custom", "--file=/tmp/backup", "govern")
	must(t, c.workers[0].start(ctx))
	lost, err := c.propose(ctx, c.newDraft(permitHost, script.Accept))
	must(t, err)
	c.requirePromisesKept(t)

	running := append([]*node{c.workers[0]}, c.apis...)
	for _, n := range running {
		must(t, n.stop(ctx))
	}
	inPostgres("dropdb", "--force", "govern")
	inPostgres("createdb", "--owner=app", "govern")
	inPostgres("pg_restore", "--exit-on-error", "--dbname=govern", "/tmp/backup")
	for _, n := range running {
		must(t, n.start(ctx))
	}

	var broken []audit.Rule
	for _, v := range audit.Check(c.gather(t)) {
		if v.ProposalID != lost {
			t.Errorf("a proposal in the backup: %s", v)
		}
		broken = append(broken, v.Rule)
	}
	for _, rule := range []audit.Rule{audit.Stored, audit.NoStrangers, audit.ReportedOnce, audit.PermitsTrue, audit.FeedComplete} {
		if !slices.Contains(broken, rule) {
			t.Errorf("the audit missed that this no longer holds: %s", rule)
		}
	}
}
