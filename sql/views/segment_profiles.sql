-- One row per segment.
CREATE TABLE segment_profiles (
    step VARCHAR,
    version INTEGER,
    segment INTEGER,
    name VARCHAR,
    size BIGINT,
    share DOUBLE,
    revenue DECIMAL(38, 6),
    revenue_share DOUBLE,
    description VARCHAR
);
