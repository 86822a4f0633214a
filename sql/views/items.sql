-- One row per item of a source.
CREATE TABLE items (
    source VARCHAR,
    item VARCHAR,
    label VARCHAR,
    hierarchy VARCHAR[]  -- Its path in the product hierarchy, the broadest level first.
);
