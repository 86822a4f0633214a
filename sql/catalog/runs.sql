-- One row per run and source or step.
CREATE TABLE runs (
    run INTEGER,  -- The run's number: 1, 2 and so on.
    started_at TIMESTAMP,  -- When the run began, in UTC.
    step VARCHAR,  -- The name of the source or step.
    state VARCHAR,  -- done, declined (made, but not promoted), unchanged, reused, waiting, failed or skipped.
    seconds DOUBLE,  -- How long the step took.
    message VARCHAR,  -- Why it failed, waits or was skipped.
    version INTEGER,  -- The version that it made or used.
    as_of DATE,  -- The past day that the run rebuilt, if any.
    prefect_url VARCHAR  -- The run's page in Prefect, if a lasting server recorded it.
);
