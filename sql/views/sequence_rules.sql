-- One row per strong sequential rule: after this prefix comes that element.
CREATE TABLE sequence_rules (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    antecedent VARCHAR[][],
    consequent VARCHAR[],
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
