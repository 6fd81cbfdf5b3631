package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	// Govern's own transactions take milliseconds, and the server ends one that idles for 15 s.
	feedPatience = 30 * time.Second
	// Clocks that are kept in sync stay well within this.
	usualSkew = 2 * time.Second
	// Long enough to try each of the hosts in DATABASE_URL.
	connectPatience = 30 * time.Second
)

func (d *doctor) checkSettings(context.Context) Finding {
	var err error
	if d.config, err = config.Load(d.getenv); err != nil {
		return failed(err, "Give this shell the variables that the API and the workers have.")
	}
	return passed("all are valid")
}

func (d *doctor) checkProxy(context.Context) Finding {
	if d.config.EgressProxy != nil {
		return passed("calls to hosts go through GOVERN_EGRESS_PROXY")
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		if d.getenv(name) != "" {
			return warned(name+" is set, but Govern ignores it and calls hosts directly", "If those calls must go through a proxy, set GOVERN_EGRESS_PROXY.")
		}
	}
	return passed("none is set, so Govern calls hosts directly")
}

func (d *doctor) checkDatabase(ctx context.Context) Finding {
	database, err := config.LoadDatabase(d.getenv)
	if err != nil {
		return skipped("the database's settings")
	}
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	if d.server, err = postgres.Examine(ctx, database); err != nil {
		return databaseFailed(err)
	}
	return passed("it answers, and is a primary")
}

func (d *doctor) checkSchema(ctx context.Context) Finding {
	if err := d.server.CheckSchema(ctx, queue.Schema()); err != nil {
		return databaseFailed(err)
	}
	d.hasSchema = true
	return passed(fmt.Sprintf("%q has all of Govern's migrations and River's", d.config.Database.Schema))
}

func (d *doctor) checkWrites(ctx context.Context) Finding {
	if err := d.server.CheckWrites(ctx); err != nil {
		return databaseFailed(err)
	}
	return passed("it committed one, and its disk has room")
}

func (d *doctor) checkEncryptionKeys(ctx context.Context) Finding {
	if d.config.Keyring == nil {
		return skipped("GOVERN_ENCRYPTION_KEYS")
	}
	switch err := registry.CheckEncryptionKeys(ctx, d.server.Store, d.config.Keyring); {
	case errors.Is(err, registry.ErrKeyMissing):
		return failed(err, "Keep every old key in GOVERN_ENCRYPTION_KEYS until `govern reencrypt` has run.")
	case err != nil:
		return databaseFailed(err)
	}
	return passed("they cover every stored secret")
}

// checkDurability leaves out synchronous_commit, which each of Govern's sessions turns on for itself.
func (d *doctor) checkDurability(ctx context.Context) Finding {
	settings, err := d.server.Settings(ctx, "fsync", "full_page_writes", "synchronous_standby_names")
	if err != nil {
		return databaseFailed(err)
	}
	for _, name := range []string{"fsync", "full_page_writes"} {
		if settings[name] != "on" {
			return warned(name+" is off, so a power cut can lose or corrupt what Govern has acknowledged",
				"Run: ALTER SYSTEM SET "+name+" = on; SELECT pg_reload_conf();")
		}
	}
	if settings["synchronous_standby_names"] == "" {
		return passed("fsync and full_page_writes are on")
	}
	return passed("fsync and full_page_writes are on, and commits wait for a standby")
}

func (d *doctor) checkConnections(ctx context.Context) Finding {
	limit, limitErr := d.server.ConnectionLimit(ctx)
	workers, workersErr := d.server.Workers(ctx)
	if err := errors.Join(limitErr, workersErr); err != nil {
		return databaseFailed(err)
	}
	// APIs do not announce themselves, so this counts the least that there can be.
	each, processes := d.config.Database.Connections, 1+max(1, len(workers))
	if each*processes > limit {
		return warned(fmt.Sprintf("the database allows %d, and %d processes may open %d each", limit, processes, each),
			fmt.Sprintf("Raise its limit, or lower GOVERN_DATABASE_CONNECTIONS: a process works with %d.", config.MinConnections))
	}
	return passed(fmt.Sprintf("the database allows %d, which is enough for %d processes", limit, limit/each))
}

func (d *doctor) checkClock(context.Context) Finding {
	skew, side := d.server.Clock.Skew(), "ahead of"
	if skew.Abs() < usualSkew {
		return passed("the database's agrees with this machine's")
	}
	if skew < 0 {
		side = "behind"
	}
	return warned(fmt.Sprintf("the database's is %s %s this machine's, and Govern goes by the later one", skew.Abs().Round(time.Second), side),
		"Keep both in sync with NTP.")
}

func (d *doctor) checkNotifications(ctx context.Context) Finding {
	if err := d.server.CheckNotifications(ctx); err != nil {
		return databaseFailed(err)
	}
	return passed("they arrive")
}

func (d *doctor) checkFeed(ctx context.Context) Finding {
	lag, lagErr := d.server.FeedLag(ctx, d.server.Clock.Now())
	writer, writerErr := d.server.OldestWriter(ctx)
	if err := errors.Join(lagErr, writerErr); err != nil {
		return databaseFailed(err)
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
		return databaseFailed(err)
	case len(workers) == 0:
		return Finding{
			Verdict: Failed, Detail: "none is alive, so nothing is delivered and nothing expires",
			Mend: "Start `worker` with this DATABASE_URL. If it exits, its last line says why.",
		}
	default:
		return passed(fmt.Sprintf("%d alive", len(workers)))
	}
}
