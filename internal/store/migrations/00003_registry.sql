-- +goose Up
-- A version's bytes are in skill_files, under its digest. Details is JSON.
CREATE TABLE versions (
    name       TEXT NOT NULL,
    version    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    status     TEXT NOT NULL,
    is_current BOOLEAN NOT NULL,
    details    TEXT NOT NULL,
    PRIMARY KEY (name, version)
);
CREATE UNIQUE INDEX one_current_version ON versions (name) WHERE is_current;

CREATE TABLE regression_cases (
    skill TEXT NOT NULL,
    name  TEXT NOT NULL,
    data  TEXT NOT NULL,
    PRIMARY KEY (skill, name)
);

-- Rows are only ever added. Every change to the registry adds one in its own
-- transaction, so the last seq also says whether anything has changed.
CREATE TABLE audit_log (
    seq     BIGINT PRIMARY KEY,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    name    TEXT NOT NULL,
    version TEXT NOT NULL,
    digest  TEXT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX audit_log_by_name ON audit_log (name, seq);
