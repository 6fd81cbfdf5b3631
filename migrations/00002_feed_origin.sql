-- +goose Up

-- An event's position in the feed is base + the id of the transaction that wrote it.
-- Those ids rewind with a restore or a failover. So whenever the database finds itself
-- on a server that started at another time, base moves to put the next position at the
-- clock's count of microseconds. Transactions come far less often than that, so the
-- new positions lie above all earlier ones, even those that a restore has forgotten.
CREATE TABLE feed_origin (
    only_row          boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    base              bigint NOT NULL,
    server_started_at timestamptz NOT NULL
);
INSERT INTO feed_origin (base, server_started_at) VALUES (0, '-infinity');

DROP TABLE feed_epoch;
