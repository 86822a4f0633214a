-- One row per frequent itemset, the most frequent first.
CREATE TABLE itemsets (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    items VARCHAR[],  -- The items, sorted.
    items_text VARCHAR,  -- The items in labels.
    length INTEGER,  -- How many items.
    support_count BIGINT,  -- The baskets that hold them all.
    support DOUBLE  -- Those baskets' share of all that were mined.
);
