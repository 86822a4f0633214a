-- One row per combination of settings that an SVM tried by cross-validation on training rows.
CREATE TABLE model_tuning (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    c DOUBLE,  -- The cost of a margin violation.
    gamma DOUBLE,  -- The kernel's inverse width. Null for the linear kernel.
    class_weight VARCHAR,  -- none or balanced.
    metric VARCHAR,  -- The metric that decided.
    value DOUBLE,  -- Its mean over the folds.
    is_chosen BOOLEAN  -- Whether the model was fitted with these.
);
