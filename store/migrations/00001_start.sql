-- Times are Unix microseconds, and 0 means none. Columns that hold JSON say so.

-- +goose Up
CREATE TABLE runs (
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,
    actor           TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    created_at      INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    state           TEXT NOT NULL,
    search          TEXT NOT NULL,
    kind            TEXT NOT NULL,
    task            TEXT NOT NULL,
    goal            TEXT NOT NULL,
    reason          TEXT NOT NULL,
    answer          TEXT NOT NULL,
    goal_met        INTEGER,
    criteria        TEXT NOT NULL, -- JSON
    plan            TEXT NOT NULL,
    notes           TEXT NOT NULL,
    usage           TEXT NOT NULL, -- JSON
    model           TEXT NOT NULL,
    browser_id      TEXT NOT NULL,
    spec            BLOB,          -- JSON
    data            BLOB           -- JSON
);
CREATE UNIQUE INDEX runs_by_key ON runs (actor, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX runs_by_state ON runs (state, seq, updated_at);
-- A search scans this narrow index and never the rows, which can be large.
CREATE INDEX runs_listing ON runs (seq, state, actor, search);

CREATE TABLE steps (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id       TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    kind         TEXT NOT NULL,
    tool         TEXT NOT NULL,
    status       TEXT NOT NULL,
    url          TEXT NOT NULL,
    operation_id TEXT NOT NULL,
    picture      TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    args         BLOB, -- JSON
    text         TEXT NOT NULL
);
CREATE INDEX steps_by_run ON steps (run_id);

CREATE TABLE turns (
    id     INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    raw    BLOB NOT NULL -- JSON
);
CREATE INDEX turns_by_run ON turns (run_id);

CREATE TABLE operations (
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,
    run_id          TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    actor           TEXT NOT NULL,
    tool            TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    state           TEXT NOT NULL,
    fence           INTEGER NOT NULL,
    lease_until     INTEGER NOT NULL,
    approval_id     TEXT NOT NULL DEFAULT '',
    status          TEXT NOT NULL DEFAULT '',
    created_at      INTEGER NOT NULL,
    updated_at      INTEGER NOT NULL,
    args            BLOB, -- JSON
    intent          BLOB, -- JSON
    result          BLOB  -- JSON
);
CREATE UNIQUE INDEX operations_by_key ON operations (actor, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX operations_by_run ON operations (run_id);
CREATE INDEX operations_by_state ON operations (state);

-- One row for each consequential dispatch, on disk before the dispatch.
CREATE TABLE intents (
    id           INTEGER PRIMARY KEY,
    operation_id TEXT NOT NULL REFERENCES operations (id) ON DELETE CASCADE,
    approval_id  TEXT NOT NULL,
    binding      TEXT NOT NULL, -- JSON
    detail       BLOB,          -- JSON
    created_at   INTEGER NOT NULL
);
CREATE INDEX intents_by_operation ON intents (operation_id);

CREATE TABLE approvals (
    seq            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    run_id         TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    operation_id   TEXT NOT NULL,
    kind           TEXT NOT NULL,
    state          TEXT NOT NULL,
    created_at     INTEGER NOT NULL,
    expires_at     INTEGER NOT NULL,
    decided_at     INTEGER NOT NULL,
    bound_actor    TEXT NOT NULL,
    bound_run      TEXT NOT NULL,
    bound_tab      INTEGER NOT NULL,
    bound_document TEXT NOT NULL,
    bound_url      TEXT NOT NULL,
    bound_revision TEXT NOT NULL,
    bound_digest   TEXT NOT NULL,
    approve        INTEGER NOT NULL,
    choice         TEXT NOT NULL,
    note           TEXT NOT NULL,
    decided_by     TEXT NOT NULL,
    changed        TEXT NOT NULL,
    class          TEXT NOT NULL,
    summary        TEXT NOT NULL,
    url            TEXT NOT NULL,
    reason         TEXT NOT NULL,
    explanation    TEXT NOT NULL,
    duplicate      INTEGER NOT NULL,
    picture        TEXT NOT NULL,
    outline        TEXT NOT NULL, -- JSON
    fields         TEXT NOT NULL, -- JSON
    requests       TEXT NOT NULL, -- JSON
    subject        TEXT NOT NULL  -- JSON
);
CREATE INDEX approvals_by_run ON approvals (run_id);
CREATE INDEX approvals_by_state ON approvals (state);
CREATE INDEX approvals_sent ON approvals (run_id, bound_digest) WHERE state = 'consumed';

-- A grant with a run is a ticked row's; one without is a standing grant.
CREATE TABLE grants (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    key         TEXT NOT NULL, -- a digest of all that a card must match
    run_id      TEXT REFERENCES runs (id) ON DELETE CASCADE,
    actor       TEXT NOT NULL,
    site        TEXT NOT NULL,
    recipe      TEXT NOT NULL,
    control     TEXT NOT NULL,
    summary     TEXT NOT NULL,
    approval_id TEXT NOT NULL,
    granted_by  TEXT NOT NULL,
    count       INTEGER NOT NULL,
    used        INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    revoked_at  INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX grants_by_key ON grants (key) WHERE revoked_at = 0;
CREATE INDEX grants_by_run ON grants (run_id);

CREATE TABLE secrets (
    name       TEXT PRIMARY KEY,
    origin     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE requests (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id      TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    approval_id TEXT NOT NULL,
    method      TEXT NOT NULL,
    url         TEXT NOT NULL,
    host        TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    reason      TEXT NOT NULL,
    status      INTEGER NOT NULL,
    created_at  INTEGER NOT NULL
);
CREATE INDEX requests_by_run ON requests (run_id);

CREATE TABLE site_rules (
    site  TEXT NOT NULL,
    kind  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (site, kind, value)
) WITHOUT ROWID;

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at = 0;

-- AUTOINCREMENT, because a client resumes from the last id it saw. No foreign
-- key, because the event of a deletion outlives its run.
CREATE TABLE events (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id     TEXT NOT NULL,
    type       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX events_by_run ON events (run_id);
