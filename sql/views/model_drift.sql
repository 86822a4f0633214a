-- One row per score step and column: how far the scored rows are from the training rows.
CREATE TABLE model_drift (
    step VARCHAR,  -- The score step.
    version INTEGER,  -- The step's version.
    feature VARCHAR,  -- The column.
    psi DOUBLE,  -- The population stability index over training deciles or categories. 0 is no change.
    psi_by_chance DOUBLE,  -- What samples of these sizes stay under, 999 times in 1,000, when nothing has changed.
    has_drifted BOOLEAN,  -- Whether psi is above both 0.25 and psi_by_chance.
    blank_share DOUBLE,  -- The share of scored rows in which the column is blank.
    unseen_share DOUBLE  -- The share with a category that was absent or rare in training. Null for numbers.
);
