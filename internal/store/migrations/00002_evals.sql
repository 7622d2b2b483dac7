-- +goose Up
-- A series is the digest of everything that a trial's result depends on.
CREATE TABLE eval_trials (
    series     TEXT NOT NULL,
    number     INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    data       TEXT NOT NULL,
    PRIMARY KEY (series, number)
);

CREATE TABLE evals (
    id               TEXT PRIMARY KEY,
    skill            TEXT NOT NULL,
    version          TEXT NOT NULL,
    digest           TEXT NOT NULL,
    suite_digest     TEXT NOT NULL,
    model            TEXT NOT NULL,
    settings_digest  TEXT NOT NULL,
    verdict          TEXT NOT NULL,
    effect           TEXT NOT NULL,
    evidence         BOOLEAN NOT NULL,
    created_at       BIGINT NOT NULL,
    report           TEXT NOT NULL
);
CREATE INDEX evals_by_skill ON evals (skill, id);
CREATE INDEX evals_by_model ON evals (model, digest, id);

CREATE TABLE model_holds (
    model   TEXT NOT NULL,
    skill   TEXT NOT NULL,
    held_on TEXT NOT NULL,
    PRIMARY KEY (model, skill)
);
