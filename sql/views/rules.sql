-- One row per strong rule: baskets with the antecedent also hold the consequent. The highest lift comes first.
CREATE TABLE rules (
    step VARCHAR,
    version INTEGER,
    group_key VARCHAR,
    antecedent VARCHAR[],  -- The items on the left side, sorted.
    consequent VARCHAR[],  -- The items on the right side, sorted.
    antecedent_text VARCHAR,
    consequent_text VARCHAR,
    support_count BIGINT,  -- The baskets with both sides.
    support DOUBLE,  -- Those baskets' share of all that were mined.
    confidence DOUBLE,  -- Of the baskets with the antecedent, the share with the consequent.
    lift DOUBLE,  -- The confidence over the consequent's share of all baskets. Big baskets inflate it; see adjusted_lift.
    leverage DOUBLE,  -- The support, less what independence gives.
    conviction DOUBLE,  -- How many times as often the rule would fail under independence. Infinite if it never fails.
    jaccard DOUBLE,  -- Of the baskets with either side, the share with both.
    kulczynski DOUBLE,  -- The mean of the confidences in the two directions.
    zhangs_metric DOUBLE,  -- From -1 (never together) through 0 (independent) to 1.
    antecedent_count BIGINT,  -- The baskets with the antecedent.
    consequent_count BIGINT,  -- The baskets with the consequent.
    basket_count BIGINT,  -- All baskets that were mined.
    adjusted_lift DOUBLE,  -- The support count over what chance gives baskets of the same sizes. 1 is chance.
    p_value DOUBLE,  -- The chance of so high a count.
    q_value DOUBLE,  -- The p-value, corrected for all possible rules.
    is_redundant BOOLEAN,  -- Whether a smaller antecedent gives the same consequent at least as confidently.
    rank BIGINT,  -- The place in best_rules. Null for a rule that is not there.
    revenue DOUBLE,  -- What the rule's items brought in the baskets with both sides.
    missed_count BIGINT,  -- The baskets with the antecedent but not the consequent.
    holdout_confidence DOUBLE,  -- The confidence in the held-out period, if the step has `holdout`.
    holdout_lift DOUBLE  -- The lift in that period.
);
