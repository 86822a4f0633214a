-- One row per sequential pattern, the most frequent first.
CREATE TABLE sequences (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    pattern VARCHAR[][],  -- The elements in order. Each is a list of items that come together.
    pattern_text VARCHAR,  -- The pattern in labels.
    length INTEGER,  -- How many items.
    size INTEGER,  -- How many elements.
    support_count BIGINT,  -- The entities that have the pattern.
    support DOUBLE,  -- Their share of all that were mined.
    antecedent_count BIGINT,  -- The entities that have all but the last element.
    confidence DOUBLE,  -- The share of those that have the whole.
    wait_q1 DOUBLE,
    wait_median DOUBLE,
    wait_q3 DOUBLE,
    lift DOUBLE,  -- The support over what shuffled histories give. 1 is chance.
    q_value DOUBLE,  -- The chance of such a lift, corrected for all possible patterns.
    is_repurchase BOOLEAN,
    rank BIGINT  -- The place in best_sequences. Null for a pattern that is not there.
);
