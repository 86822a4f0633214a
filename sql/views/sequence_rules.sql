-- One row per strong sequential rule: after the antecedent comes the consequent. The surest comes first.
CREATE TABLE sequence_rules (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    antecedent VARCHAR[][],  -- The elements that come first, in order. Each is a list of items.
    consequent VARCHAR[],  -- The items that follow.
    antecedent_text VARCHAR,
    consequent_text VARCHAR,
    support_count BIGINT,  -- The entities that have the whole sequence.
    support DOUBLE,  -- Their share of all that were mined.
    antecedent_count BIGINT,  -- The entities that have the antecedent.
    confidence DOUBLE,  -- The share of those that went on to the consequent.
    wait_q1 DOUBLE,
    wait_median DOUBLE,
    wait_q3 DOUBLE,
    lift DOUBLE,  -- The support over what shuffled histories give. 1 is chance.
    q_value DOUBLE,  -- The chance of such a lift, corrected for all possible patterns.
    is_repurchase BOOLEAN,
    rank BIGINT  -- The place in best_sequences. Null for a pattern that is not there.
);
