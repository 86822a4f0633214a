-- One row per sequential pattern: a list of elements, each a list of items.
CREATE TABLE sequences (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    pattern VARCHAR[][],
    length INTEGER,
    size INTEGER,
    support_count BIGINT,
    support DOUBLE
);
