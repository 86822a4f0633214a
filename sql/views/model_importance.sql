-- One row per column that a model reads, the most important first.
CREATE TABLE model_importance (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    feature VARCHAR,  -- The column.
    importance DOUBLE,  -- How much worse the model's metric gets on validation rows when this column is shuffled.
    deviation DOUBLE,  -- The standard deviation of that between shuffles.
    gives_target_away BOOLEAN  -- Whether this column alone predicts the target almost perfectly.
);
