-- The comments of the columns that many views have, for the declarations that give none.
CREATE TABLE shared_columns (
    source VARCHAR,  -- The source's name in lodeflow.yaml.
    step VARCHAR,  -- The step's name in lodeflow.yaml.
    version INTEGER,  -- The step's version: 1, 2 and so on.
    group_key VARCHAR,  -- The group that was mined apart, if the step has `by` or `by_segment`.
    item VARCHAR,  -- The item's code.
    label VARCHAR,  -- The item's name for people, or its code if it has none.
    entity VARCHAR,  -- The customer, or other thing.
    segment INTEGER,  -- The segment's id, which it keeps from version to version. -1 is noise.
    antecedent_text VARCHAR,  -- The antecedent in labels.
    consequent_text VARCHAR,  -- The consequent in labels.
    wait_q1 DOUBLE,  -- A quarter waited at most this long for the last element: in days, or in positions.
    wait_median DOUBLE,  -- Half waited at most this long.
    wait_q3 DOUBLE,  -- Three quarters waited at most this long.
    is_repurchase BOOLEAN  -- Whether an item appears twice.
);
