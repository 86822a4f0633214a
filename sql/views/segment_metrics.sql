-- One row per measure of a version's segments.
CREATE TABLE segment_metrics (
    step VARCHAR,
    version INTEGER,
    metric VARCHAR,
    value DOUBLE
);
