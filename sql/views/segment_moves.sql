-- One row per entity that changed segment since from_version, or came (no from_segment) or went.
CREATE TABLE segment_moves (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    from_segment INTEGER,
    to_segment INTEGER,
    from_version INTEGER
);
