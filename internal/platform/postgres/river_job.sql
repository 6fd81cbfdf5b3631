-- For sqlc alone: the columns of River's table that Govern uses. River's own migrations create it.
CREATE TABLE river_job (
    id           bigint PRIMARY KEY,
    args         jsonb NOT NULL,
    attempted_at timestamptz,
    attempted_by text[],
    finalized_at timestamptz,
    kind         text NOT NULL,
    max_attempts smallint NOT NULL,
    queue        text NOT NULL,
    scheduled_at timestamptz NOT NULL,
    state        text NOT NULL
);
