-- One row per entity that changed segment, came or went since the version before.
CREATE TABLE segment_moves (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    from_segment INTEGER,  -- Its segment then. Null if it is new.
    to_segment INTEGER,  -- Its segment now. Null if it has gone.
    from_version INTEGER  -- The version that was current then.
);
