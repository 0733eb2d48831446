-- Recipes themselves are files. This is what the owner has said about them, and what they have done.

-- +goose Up
CREATE TABLE recipes (
    name  TEXT PRIMARY KEY,
    sites TEXT NOT NULL, -- JSON
    mend  BLOB           -- JSON
);

CREATE TABLE batches (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    recipe TEXT NOT NULL,
    open   INTEGER NOT NULL,
    plan   BLOB -- JSON
);
-- Two batches of one recipe could each send the same row.
CREATE UNIQUE INDEX batches_open ON batches (recipe) WHERE open;

CREATE TABLE batch_rows (
    run_id    TEXT NOT NULL REFERENCES batches (run_id) ON DELETE CASCADE,
    number    INTEGER NOT NULL,
    line      INTEGER NOT NULL,
    state     TEXT NOT NULL,
    millis    INTEGER NOT NULL,
    exact     TEXT NOT NULL,
    loose     TEXT NOT NULL,
    -- The row's entry in sent_rows, and the earlier one that it takes the place of when it is sent again.
    sent_id   INTEGER NOT NULL,
    replaces  INTEGER NOT NULL,
    mark      TEXT NOT NULL, -- JSON
    note      TEXT NOT NULL,
    cells     TEXT NOT NULL, -- JSON
    extracted TEXT NOT NULL, -- JSON
    PRIMARY KEY (run_id, number)
);
CREATE INDEX batch_rows_by_state ON batch_rows (run_id, state, number);
CREATE INDEX batch_rows_unknown ON batch_rows (sent_id) WHERE state = 'unknown';

-- One entry for each row that was sent, or may have been. It holds digests and no
-- values, and has no foreign key, because it outlives its run.
CREATE TABLE sent_rows (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    recipe  TEXT NOT NULL,
    exact   TEXT NOT NULL,
    loose   TEXT NOT NULL,
    state   TEXT NOT NULL, -- done or unknown
    -- Whether some change of the row is known to have gone through, and not all.
    partly  INTEGER NOT NULL,
    -- Whether an unknown row had changes that it never reached.
    unfinished INTEGER NOT NULL DEFAULT 0,
    run_id  TEXT NOT NULL,
    card_id TEXT NOT NULL
);
CREATE INDEX sent_rows_by_digest ON sent_rows (recipe, loose);
CREATE INDEX sent_rows_unknown ON sent_rows (card_id) WHERE state = 'unknown';

CREATE TABLE schedules (
    seq  INTEGER PRIMARY KEY,
    id   TEXT NOT NULL UNIQUE,
    data BLOB NOT NULL -- JSON
);
