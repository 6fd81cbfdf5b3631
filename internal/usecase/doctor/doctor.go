// Package doctor finds what is wrong with an installation, and says how to mend it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const checkTimeout = 5 * time.Second

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "ok"
	Warned  Verdict = "warning" // Govern works, but is at risk
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped" // it needs something that an earlier check found missing
)

// Finding is the result of one check.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Mend    string  `json:"mend,omitempty"` // what to do; every warning and failure has it
}

// need is what a check cannot run without.
type need int

const (
	needsNothing need = iota
	needsDatabase
	needsSchema
)

// Diagnose checks an installation from its settings up. Each check runs if it can, whatever the others found.
func Diagnose(ctx context.Context, getenv func(string) string) (findings []Finding) {
	d := &doctor{getenv: getenv}
	defer d.close(ctx)
	for _, check := range []struct {
		name  string
		needs need
		run   func(context.Context) Finding
	}{
		{"settings", needsNothing, d.checkSettings},
		{"proxy", needsNothing, d.checkProxy},
		{"database", needsNothing, d.checkDatabase},
		{"schema", needsDatabase, d.checkSchema},
		{"writes", needsSchema, d.checkWrites},
		{"encryption keys", needsSchema, d.checkEncryptionKeys},
		{"durability", needsDatabase, d.checkDurability},
		{"connections", needsDatabase, d.checkConnections},
		{"clock", needsDatabase, d.checkClock},
		{"notifications", needsDatabase, d.checkNotifications},
		{"feed", needsSchema, d.checkFeed},
		{"workers", needsSchema, d.checkWorkers},
	} {
		finding := d.run(ctx, check.needs, check.run)
		finding.Check = check.name
		findings = append(findings, finding)
	}
	return findings
}

// doctor holds what the checks so far have been able to get.
type doctor struct {
	getenv func(string) string

	config    config.Config
	server    *postgres.Examination
	hasSchema bool
}

func (d *doctor) run(ctx context.Context, needs need, check func(context.Context) Finding) Finding {
	if needs == needsNothing {
		return check(ctx)
	}
	// A check that timed out took the connection with it, which is no fault of the next one.
	if d.server != nil && d.server.Broken() {
		d.server, _ = postgres.Examine(ctx, d.config.Database)
	}
	switch {
	case d.server == nil:
		return skipped("the database")
	case needs == needsSchema && !d.hasSchema:
		return skipped("the schema")
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return check(ctx)
}

func (d *doctor) close(ctx context.Context) {
	if d.server != nil {
		d.server.Close(ctx)
	}
}

func passed(detail string) Finding { return Finding{Verdict: Passed, Detail: detail} }

func skipped(lacking string) Finding { return Finding{Verdict: Skipped, Detail: "needs " + lacking} }

func warned(detail, mend string) Finding { return Finding{Verdict: Warned, Detail: detail, Mend: mend} }

func failed(err error, mend string) Finding {
	return Finding{Verdict: Failed, Detail: strings.NewReplacer("\n\t", " ", "\n", "; ").Replace(err.Error()), Mend: mend}
}

// databaseFailed names the cause of an error from the database, whichever check met it.
func databaseFailed(err error) Finding {
	trouble := postgres.TroubleOf(err)
	if trouble == nil {
		return failed(err, "Mend what this names. `psql \"$DATABASE_URL\"` should connect from here, and PostgreSQL's log may say more.")
	}
	cause := errors.New(trouble.Reason)
	if !errors.Is(err, trouble) {
		cause = fmt.Errorf("%s: %w", trouble.Reason, err)
	}
	return failed(cause, strings.ToUpper(trouble.Mend[:1])+trouble.Mend[1:]+".")
}
