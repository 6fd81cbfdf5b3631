package operations

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/config"
	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/registry"
)

const (
	checkTimeout = 5 * time.Second

	// Govern's own transactions take milliseconds, and the server ends one that idles for 15 s.
	feedPatience = 30 * time.Second
)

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

// Diagnose checks an installation from its settings up. Each check runs if it can, whatever the others found.
func Diagnose(ctx context.Context, getenv func(string) string) (findings []Finding) {
	d := &doctor{getenv: getenv}
	defer d.close(ctx)
	for _, check := range []struct {
		name string
		run  func(context.Context) Finding
	}{
		{"settings", d.checkSettings},
		{"database", d.checkDatabase},
		{"schema", d.connected(d.checkSchema)},
		{"encryption keys", d.connected(d.checkEncryptionKeys)},
		{"durability", d.connected(d.checkDurability)},
		{"notifications", d.connected(d.checkNotifications)},
		{"feed", d.connected(d.checkFeed)},
		{"workers", d.connected(d.checkWorkers)},
	} {
		bounded, cancel := context.WithTimeout(ctx, checkTimeout)
		finding := check.run(bounded)
		cancel()
		finding.Check = check.name
		findings = append(findings, finding)
	}
	return findings
}

// doctor holds what the checks so far have been able to get.
type doctor struct {
	getenv func(string) string
	config config.Config
	server *postgres.Examination
	db     *postgres.DB // once the schema is known to be current
}

func (d *doctor) close(ctx context.Context) {
	if d.server != nil {
		d.server.Close(ctx)
	}
	if d.db != nil {
		d.db.Close()
	}
}

func (d *doctor) connected(check func(context.Context) Finding) func(context.Context) Finding {
	return func(ctx context.Context) Finding {
		if d.server == nil {
			return Finding{Verdict: Skipped, Detail: "needs the database"}
		}
		return check(ctx)
	}
}

func (d *doctor) checkSettings(context.Context) Finding {
	var err error
	if d.config, err = config.Load(d.getenv); err != nil {
		return failed(err, "Give this shell the variables that the API and the workers have.")
	}
	return passed("all are valid")
}

func (d *doctor) checkDatabase(ctx context.Context) Finding {
	if d.config.Database.URL == "" {
		return Finding{Verdict: Skipped, Detail: "needs DATABASE_URL"}
	}
	var err error
	if d.server, err = postgres.Examine(ctx, d.config.Database.URL); err != nil {
		return failed(err, "Start PostgreSQL, or correct DATABASE_URL; `psql \"$DATABASE_URL\"` should connect from here.")
	}
	if err := d.server.CheckServer(ctx); err != nil {
		return failed(err, "Point DATABASE_URL at a UTF8 database on PostgreSQL 15 or later.")
	}
	switch readOnly, err := d.server.Setting(ctx, "transaction_read_only"); {
	case err != nil:
		return unanswered(err)
	case readOnly == "on":
		return Finding{Verdict: Failed, Detail: "it is read-only", Mend: "Point DATABASE_URL at the primary, or turn default_transaction_read_only off."}
	}
	return passed("it answers, and takes writes")
}

func (d *doctor) checkSchema(ctx context.Context) Finding {
	var err error
	switch d.db, err = postgres.Open(ctx, d.config.Database.URL, "govern doctor"); {
	case errors.Is(err, postgres.ErrSchemaBehind):
		return Finding{Verdict: Failed, Detail: "it is behind this program", Mend: "Run `govern migrate`."}
	case err != nil:
		return unanswered(err)
	}
	return passed("it is current")
}

func (d *doctor) checkEncryptionKeys(ctx context.Context) Finding {
	if d.db == nil || d.config.Keyring == nil {
		return Finding{Verdict: Skipped, Detail: "needs the schema and GOVERN_ENCRYPTION_KEYS"}
	}
	if err := registry.New(d.db, d.config.Keyring, nil).CheckEncryptionKeys(ctx); err != nil {
		return failed(err, "Keep every old key in GOVERN_ENCRYPTION_KEYS until `govern reencrypt` has run.")
	}
	return passed("they cover every stored secret")
}

// checkDurability leaves out synchronous_commit, which each of Govern's sessions turns on for itself.
func (d *doctor) checkDurability(ctx context.Context) Finding {
	for _, name := range []string{"fsync", "full_page_writes"} {
		switch value, err := d.server.Setting(ctx, name); {
		case err != nil:
			return unanswered(err)
		case value != "on":
			return Finding{
				Verdict: Warned, Detail: name + " is off, so a power cut can lose or corrupt what Govern has acknowledged",
				Mend: "Run: ALTER SYSTEM SET " + name + " = on; SELECT pg_reload_conf();",
			}
		}
	}
	return passed("fsync and full_page_writes are on")
}

func (d *doctor) checkNotifications(ctx context.Context) Finding {
	if err := d.server.CheckNotifications(ctx); err != nil {
		return failed(fmt.Errorf("a notification did not arrive, so deliveries and waits fall back on polling: %w", err),
			"Connect to the primary directly or through a pooler in session mode: a transaction pooler drops LISTEN.")
	}
	return passed("they arrive")
}

func (d *doctor) checkFeed(ctx context.Context) Finding {
	if d.db == nil {
		return Finding{Verdict: Skipped, Detail: "needs the schema"}
	}
	lag, lagErr := d.server.FeedLag(ctx)
	writer, writerErr := d.server.OldestWriter(ctx)
	if err := errors.Join(lagErr, writerErr); err != nil {
		return unanswered(err)
	}
	if writer == nil || max(lag, writer.Age) < feedPatience {
		return passed("no transaction holds it back")
	}
	who := fmt.Sprintf("the transaction of process %d (%q, in the database %q)", writer.PID, writer.Application, writer.Database)
	mend := fmt.Sprintf("Let it finish, or end it: SELECT pg_terminate_backend(%d);", writer.PID)
	if writer.PID == 0 {
		who = fmt.Sprintf("the prepared transaction %q", writer.PreparedName)
		mend = fmt.Sprintf("Run COMMIT PREPARED or ROLLBACK PREPARED for it, in the database %q.", writer.Database)
	}
	if lag < feedPatience {
		return Finding{Verdict: Warned, Mend: mend, Detail: fmt.Sprintf("%s has been open for %s, and new events wait for it", who, writer.Age.Round(time.Second))}
	}
	return Finding{Verdict: Failed, Mend: mend, Detail: fmt.Sprintf("events have waited %s for %s", lag.Round(time.Second), who)}
}

func (d *doctor) checkWorkers(ctx context.Context) Finding {
	switch workers, err := d.server.Workers(ctx); {
	case err != nil:
		return unanswered(err)
	case len(workers) == 0:
		return Finding{
			Verdict: Failed, Detail: "none is alive, so nothing is delivered and nothing expires",
			Mend: "Start `worker` with this DATABASE_URL. If it exits, its last line says why.",
		}
	default:
		return passed(fmt.Sprintf("%d alive", len(workers)))
	}
}

func passed(detail string) Finding { return Finding{Verdict: Passed, Detail: detail} }

func failed(err error, mend string) Finding {
	return Finding{Verdict: Failed, Detail: strings.NewReplacer("\n\t", " ", "\n", "; ").Replace(err.Error()), Mend: mend}
}

func unanswered(err error) Finding {
	return failed(err, "The database did not answer this check. Read its log, and run `govern doctor` again.")
}
