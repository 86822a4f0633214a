-- One row per row of a file that could not be used.
CREATE TABLE rejects (
    source VARCHAR,
    file VARCHAR,
    line BIGINT,
    reason VARCHAR,
    raw VARCHAR
);
