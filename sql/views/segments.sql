-- One row per entity. Segment -1 is noise.
CREATE TABLE segments (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    segment INTEGER
);
