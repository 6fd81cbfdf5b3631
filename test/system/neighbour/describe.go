package neighbour

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const describe = `
	WITH relation AS (SELECT * FROM pg_class WHERE relnamespace = to_regnamespace($1))
	SELECT concat_ws(' ', 'relation', relname, relkind, relpersistence, reloptions, pg_get_indexdef(oid)) FROM relation
	UNION ALL
	SELECT concat_ws(' ', 'column', relname, attname, format_type(atttypid, atttypmod), attnotnull, attcompression, pg_get_expr(adbin, adrelid))
	FROM relation r JOIN pg_attribute ON attrelid = r.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	WHERE relkind = 'r' AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT concat_ws(' ', 'constraint', relname, pg_get_constraintdef(c.oid)) FROM relation r JOIN pg_constraint c ON conrelid = r.oid
	UNION ALL
	SELECT pg_get_triggerdef(t.oid) FROM relation r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
	UNION ALL
	SELECT concat_ws(' ', 'function', oid::regprocedure) FROM pg_proc WHERE pronamespace = to_regnamespace($1)
	UNION ALL
	SELECT concat_ws(' ', 'type', typname) FROM pg_type WHERE typnamespace = to_regnamespace($1) AND typrelid = 0 AND typelem = 0
	ORDER BY 1`

// Describe lists what is defined in a schema, one line for each thing, so that two schemas can be compared.
func Describe(ctx context.Context, db *pgxpool.Pool, schema string) ([]string, error) {
	rows, _ := db.Query(ctx, describe, schema)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
