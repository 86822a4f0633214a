-- One row per frequent item of a rules or sequences step.
CREATE TABLE item_labels (
    step VARCHAR,
    version INTEGER,
    item VARCHAR,  -- The item as the step's lists have it: a code or, with `level`, a group's name.
    label VARCHAR  -- The item as the text columns have it. Where two share a label, the code follows in brackets.
);
