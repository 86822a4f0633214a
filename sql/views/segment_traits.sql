-- One row per segment and feature: its median there and overall, or the share of a category's most
-- telling level. The difference is in standard deviations.
CREATE TABLE segment_traits (
    step VARCHAR,
    version INTEGER,
    segment INTEGER,
    feature VARCHAR,
    level VARCHAR,
    typical DOUBLE,
    overall DOUBLE,
    difference DOUBLE
);
