-- One row per file content that a source holds. Read = loaded + duplicate + rejected.
CREATE TABLE loads (
    source VARCHAR,
    file VARCHAR,
    rows_read BIGINT,
    rows_loaded BIGINT,
    rows_duplicate BIGINT,
    rows_rejected BIGINT,
    rows_replaced BIGINT,
    checksum VARCHAR,
    notes VARCHAR[]
);
