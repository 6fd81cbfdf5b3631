package governtest

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Hold runs SQL in a transaction that stays open, with its locks, until release is called or the test ends.
func (e *Env) Hold(sql string, args ...any) (release func()) {
	e.T.Helper()
	conn, err := pgx.Connect(e.T.Context(), e.Getenv()("DATABASE_URL"))
	e.Must(err)
	release = func() { _ = conn.Close(context.Background()) } // closing rolls back, and is safe to repeat
	e.T.Cleanup(release)
	_, err = conn.Exec(e.T.Context(), "BEGIN; SET search_path = "+pgx.Identifier{e.App.Config.Database.Schema}.Sanitize())
	e.Must(err)
	_, err = conn.Exec(e.T.Context(), sql, args...)
	e.Must(err)
	return release
}

// TablesHolding names the tables in which some row holds the text, as text or as bytes.
func (e *Env) TablesHolding(text string) (tables []string) {
	e.T.Helper()
	rows, _ := e.App.DB.Pgx.Query(e.T.Context(), `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()`)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	e.Must(err)
	for _, table := range all {
		if e.Count(`SELECT count(*) FROM `+table+` r
			WHERE strpos(r::text, $1) > 0 OR strpos(r::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0`, text) > 0 {
			tables = append(tables, table)
		}
	}
	return tables
}
