-- +goose Up
-- A flow run's status and lease are in its row of runs. Worker names the one
-- process that may write its steps; job_id is its job in River's queue.
CREATE TABLE flow_runs (
    id     TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    worker TEXT NOT NULL,
    job_id BIGINT NOT NULL
);

-- What is fixed when a run starts. It is apart, since it is large and flow_runs is updated often.
CREATE TABLE flow_plans (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    data   TEXT NOT NULL
);

CREATE TABLE flow_steps (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key    TEXT NOT NULL,
    data   TEXT NOT NULL,
    PRIMARY KEY (run_id, key)
);

CREATE TABLE flow_artifacts (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path   TEXT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (run_id, path)
);

CREATE INDEX unfinished_flows ON runs (id) WHERE kind = 'flow' AND status IN ('running', 'queued');
