-- One row per event of an events source, after its `where` and `exclude_items`.
CREATE TABLE events (
    source VARCHAR,
    entity VARCHAR,  -- Whose event it is.
    occurred_at TIMESTAMP,  -- When, in UTC. Null where the file has no clock.
    position DOUBLE,  -- Its place in the entity's order, where the file has no clock.
    item VARCHAR,  -- What happened.
    label VARCHAR
);
