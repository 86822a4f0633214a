-- One row per event, with a time in UTC or, where the file has no clock, a position.
CREATE TABLE events (
    source VARCHAR,
    entity VARCHAR,
    occurred_at TIMESTAMP,
    position DOUBLE,
    item VARCHAR,
    label VARCHAR
);
