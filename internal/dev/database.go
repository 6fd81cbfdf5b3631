package dev

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tonetify/govern/internal/app"
	"github.com/tonetify/govern/internal/localpg"
	"github.com/tonetify/govern/internal/postgres"
)

// privateURLVariable marks, in a shell that has sourced the env file, a
// DATABASE_URL that is only the private server's and so must be started.
const privateURLVariable = "GOVERN_DEV_DATABASE_URL"

var errNotOurs = errors.New("DATABASE_URL: this database holds data that govern dev did not put there, so it is left as it is; " +
	"give an empty database, or unset DATABASE_URL to use a private one")

// prepareDatabase returns the settings for a migrated database: the one at
// DATABASE_URL, or else a private one.
func (s *Stack) prepareDatabase(ctx context.Context, home *folder, getenv func(string) string) (chosen settings, _ error) {
	url := strings.TrimSpace(getenv("DATABASE_URL"))
	if url == "" || url == getenv(privateURLVariable) {
		server, err := localpg.Start(ctx, localpg.Options{Dir: home.path(postgresFolder)})
		if err != nil {
			return nil, err
		}
		s.onClose(server.Stop)
		url = server.URL()
		chosen.add(privateURLVariable, url)
		chosen.add("GOVERN_ENCRYPTION_KEYS", home.keys.Encryption)
	} else {
		if err := checkOurs(ctx, url); err != nil {
			return nil, err
		}
		chosen.add("GOVERN_ENCRYPTION_KEYS", cmp.Or(getenv("GOVERN_ENCRYPTION_KEYS"), home.keys.Encryption))
	}
	chosen.add("DATABASE_URL", url)
	_, err := app.Migrate(ctx, url)
	return chosen, err
}

// checkOurs allows a database that has no tables, has Govern's with no key yet,
// or has the demonstration's keys. In any other, a run would upgrade the schema,
// deliver real proposals, add an admin, and store a credential under a key that
// the real servers lack, which stops them from starting.
//
// It comes before the migration, so it cannot use the queries of the current schema.
func checkOurs(ctx context.Context, url string) error {
	conn, err := postgres.Connect(ctx, url, "govern dev")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	var ours, migrated bool
	err = conn.QueryRow(ctx, `SELECT count(*) = 0, count(*) FILTER (WHERE tablename IN ('api_keys', 'proposal_states')) = 2
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&ours, &migrated)
	if err == nil && migrated {
		err = conn.QueryRow(ctx, "SELECT coalesce(bool_or(name = $1), true) FROM api_keys", keyName).Scan(&ours)
	}
	if err == nil && !ours {
		return errNotOurs
	}
	return err
}
