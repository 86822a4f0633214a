-- The confusion matrix on the test rows: one row per pair of classes that occurred.
CREATE TABLE model_confusion (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    actual VARCHAR,  -- The true class.
    predicted VARCHAR,  -- The class that the model gave.
    count BIGINT  -- How many test rows.
);
