-- One row. Run numbers are never given out twice, not even after pruning.
CREATE TABLE counter (next_run INTEGER NOT NULL) STRICT;
INSERT INTO counter VALUES (0);

CREATE TABLE runs (
    number   INTEGER PRIMARY KEY,
    total    INTEGER NOT NULL,
    results  INTEGER NOT NULL DEFAULT 0,
    duration REAL NOT NULL DEFAULT 0,
    facts    TEXT NOT NULL, -- RunFacts as JSON
    ending   TEXT           -- RunEnd as JSON; null until the run is closed
) STRICT;
CREATE INDEX open_runs ON runs (number) WHERE ending IS NULL;

-- Test ids, numbered from `first`. Rows are only ever added: see catalog.rs.
CREATE TABLE catalog (
    first   INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    runner  TEXT NOT NULL,
    ids     BLOB NOT NULL
) STRICT;

-- A run's results, as many at a time as were flushed together: see chunk.rs.
CREATE TABLE chunks (
    id      INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL,
    entries BLOB NOT NULL,
    details BLOB NOT NULL -- last, so that reading the entries leaves its pages alone
) STRICT;
CREATE INDEX chunks_of_run ON chunks (run);

-- What all closed runs say of each test, a page of tests to a row: see summary.rs.
CREATE TABLE summaries (page INTEGER PRIMARY KEY, tests BLOB NOT NULL) STRICT;

-- Holds whole results, so that it outlives the runs that they came from.
CREATE TABLE failing (
    test   INTEGER PRIMARY KEY,
    run    INTEGER NOT NULL,
    kind   INTEGER NOT NULL,
    result TEXT NOT NULL -- TestResult as JSON
) STRICT;

-- The runs that came from another tool's store, by their number there.
CREATE TABLE imports (
    source TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (source, number)
) STRICT, WITHOUT ROWID;

-- Mutation runs, for the dashboard: see mutations.rs.
CREATE TABLE mutations (number INTEGER PRIMARY KEY, head TEXT NOT NULL) STRICT;

CREATE TABLE mutated_files (
    mutation INTEGER NOT NULL,
    path     TEXT NOT NULL,
    score    TEXT NOT NULL, -- Score as JSON
    digest   BLOB NOT NULL, -- FileDigest as compressed JSON
    PRIMARY KEY (mutation, path)
) STRICT;
-- The latest verdict on each mutant, by its id: see verdicts.rs.
CREATE TABLE verdicts (mutant TEXT PRIMARY KEY, precedent TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- One row: the last finished mutation report, and a digest of all that it was made from.
CREATE TABLE last_mutation (id INTEGER PRIMARY KEY, inputs TEXT NOT NULL, report BLOB NOT NULL) STRICT;
