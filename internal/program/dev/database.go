package dev

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/program/app"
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
	private := url == "" || url == getenv(privateURLVariable)
	if private {
		server, err := localpg.Start(ctx, localpg.Options{Dir: home.path(postgresFolder)})
		if err != nil {
			return nil, err
		}
		s.onClose(server.Stop)
		url = server.URL()
		chosen.add(privateURLVariable, url)
		chosen.add("GOVERN_ENCRYPTION_KEYS", home.keys.Encryption)
	} else {
		chosen.add("GOVERN_ENCRYPTION_KEYS", cmp.Or(getenv("GOVERN_ENCRYPTION_KEYS"), home.keys.Encryption))
	}
	chosen.add("DATABASE_URL", url)

	database, err := config.LoadDatabase(chosen.over(getenv))
	if err == nil && !private {
		err = checkOurs(ctx, database)
	}
	if err == nil {
		_, err = app.Migrate(ctx, database, func(string) {})
	}
	return chosen, err
}

// checkOurs allows a database that has no tables, has Govern's with no key yet,
// or has the demonstration's keys. In any other, a run would upgrade the schema,
// deliver real proposals, add an admin, and store a credential under a key that
// the real servers lack, which stops them from starting.
//
// It comes before the migration, so it cannot use the queries of the current schema.
func checkOurs(ctx context.Context, database config.Database) error {
	conn, err := postgres.Connect(ctx, database, "govern dev")
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	var ours bool
	var keysTable *string
	err = conn.QueryRow(ctx, `
		SELECT count(*) = 0, min(format('%I.api_keys', schemaname)) FILTER (WHERE tablename = 'proposal_states')
		FROM pg_tables WHERE schemaname IN ($1, current_schema())`, database.Schema).Scan(&ours, &keysTable)
	if err == nil && keysTable != nil {
		err = conn.QueryRow(ctx, "SELECT coalesce(bool_or(name = $1), true) FROM "+*keysTable, keyName).Scan(&ours)
	}
	if err == nil && !ours {
		return errNotOurs
	}
	return err
}
