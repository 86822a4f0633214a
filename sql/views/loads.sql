-- One row per file content that a source holds.
CREATE TABLE loads (
    source VARCHAR,
    file VARCHAR,  -- The file's path from the project's folder.
    rows_read BIGINT,  -- Loaded, duplicate and rejected rows together.
    rows_loaded BIGINT,  -- The rows that were stored.
    rows_duplicate BIGINT,  -- The rows that the source had already.
    rows_rejected BIGINT,  -- The rows that could not be used. They are in rejects.
    rows_replaced BIGINT,  -- Of those loaded, the rows of baskets that a later export replaced.
    checksum VARCHAR,  -- The XXH128 of the content.
    notes VARCHAR[]  -- What was noticed while reading it.
);
