-- One row per segment.
CREATE TABLE segment_profiles (
    step VARCHAR,
    version INTEGER,
    segment INTEGER,
    name VARCHAR,  -- What sets it apart, such as "recent, frequent, high spend".
    size BIGINT,  -- How many entities it has.
    share DOUBLE,  -- Its share of the entities.
    revenue DECIMAL(38, 6),  -- What they spent, if the table has a column of money.
    revenue_share DOUBLE,  -- Its share of all that was spent.
    description VARCHAR  -- Its typical member, in words.
);
