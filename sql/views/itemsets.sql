-- One row per frequent itemset.
CREATE TABLE itemsets (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    items VARCHAR[],
    length INTEGER,
    support_count BIGINT,
    support DOUBLE
);
