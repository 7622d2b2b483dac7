-- Every migration runs unchanged on SQLite and PostgreSQL. Times are Unix microseconds.

-- +goose Up
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    session_id  TEXT NOT NULL,
    caller      TEXT NOT NULL,
    status      TEXT NOT NULL,
    started_at  BIGINT NOT NULL,
    alive_until BIGINT NOT NULL,
    result      TEXT NOT NULL
);
CREATE INDEX runs_by_session ON runs (session_id, started_at);

CREATE TABLE events (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq    INTEGER NOT NULL,
    type   TEXT NOT NULL,
    data   TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);

CREATE TABLE run_skills (
    run_id  TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name    TEXT NOT NULL,
    version TEXT NOT NULL,
    digest  TEXT NOT NULL,
    PRIMARY KEY (run_id, digest, name)
);
CREATE INDEX run_skills_by_name ON run_skills (name, run_id);

CREATE TABLE skill_files (
    digest     TEXT NOT NULL,
    path       TEXT NOT NULL,
    executable BOOLEAN NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (digest, path)
);
