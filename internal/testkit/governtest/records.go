package governtest

// Clone copies a proposal that has had no attempt n times, each a millisecond
// older than the last. It is far quicker than creating them. The copies have no job.
func (e *Env) Clone(id string, n int) {
	e.T.Helper()
	e.Exec(`
		WITH copies AS MATERIALIZED (
			SELECT jsonb_build_object('id', id, 'proposal_id', id) AS ids, jsonb_build_object('idempotency_key', id) AS key FROM (
				SELECT (lpad(to_hex((extract(epoch FROM now()) * 1000)::bigint - i), 12, '0') || '7' || right(replace(gen_random_uuid()::text, '-', ''), 19))::uuid AS id
				FROM generate_series(1, $2::integer) i) made
		), p AS (
			INSERT INTO proposals SELECT copy.* FROM proposals o, copies c, jsonb_populate_record(o, c.ids || c.key) copy WHERE o.id = $1
		), s AS (
			INSERT INTO proposal_states SELECT copy.* FROM proposal_states o, copies c, jsonb_populate_record(o, c.ids) copy WHERE o.proposal_id = $1
		)
		INSERT INTO events SELECT copy.* FROM events o, copies c, jsonb_populate_record(o, c.ids) copy WHERE o.proposal_id = $1`, id, n)
}

// HoldFeed keeps a transaction open until the test ends, with an event behind it that
// seems to have waited an hour. It returns the id of the transaction's process.
// The feeds of the server's other databases wait too, so call it last.
func (e *Env) HoldFeed(host *Host) (pid int) {
	e.T.Helper()
	e.Hold(`SELECT pg_current_xact_id(), set_config('application_name', 'a long report', true)`)
	host.Propose()
	e.Exec(`UPDATE events SET recorded_at = now() - interval '1 hour'`)
	return e.Count(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'a long report'`)
}
