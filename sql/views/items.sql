-- One row per item of a source.
CREATE TABLE items (
    source VARCHAR,
    item VARCHAR,
    label VARCHAR,
    hierarchy VARCHAR[]
);
