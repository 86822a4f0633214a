-- One row per segment and feature.
CREATE TABLE segment_traits (
    step VARCHAR,
    version INTEGER,
    segment INTEGER,
    feature VARCHAR,  -- The column.
    level VARCHAR,  -- For a category, its most telling value.
    typical DOUBLE,  -- The median in the segment, or the share that has the level.
    overall DOUBLE,  -- The same among all entities.
    difference DOUBLE  -- How far the segment lies from all entities, in standard deviations.
);
