-- One row per row of a file that could not be used.
CREATE TABLE rejects (
    source VARCHAR,
    file VARCHAR,  -- The file's path from the project's folder.
    line BIGINT,  -- The row's line in the file.
    reason VARCHAR,  -- What is wrong with it.
    raw VARCHAR  -- The row as it was written, up to 2,000 characters.
);
