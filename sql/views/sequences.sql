-- One row per sequential pattern: a list of elements, each a list of items.
CREATE TABLE sequences (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    pattern VARCHAR[][],
    length INTEGER,
    size INTEGER,
    support_count BIGINT,
    support DOUBLE,
    antecedent_count BIGINT,
    confidence DOUBLE,
    wait_q1 DOUBLE,
    wait_median DOUBLE,
    wait_q3 DOUBLE,
    lift DOUBLE,
    q_value DOUBLE,
    is_repurchase BOOLEAN,
    rank BIGINT
);
