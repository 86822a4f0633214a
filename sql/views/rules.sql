-- One row per strong rule.
CREATE TABLE rules (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    antecedent VARCHAR[],
    consequent VARCHAR[],
    support_count BIGINT,
    support DOUBLE,
    confidence DOUBLE,
    lift DOUBLE,
    antecedent_count BIGINT,
    consequent_count BIGINT
);
