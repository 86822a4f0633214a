-- One row per point of a curve on the test rows, in drawing order. A curve has about 200 points.
CREATE TABLE model_curves (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    model VARCHAR,  -- The step's name, or a baseline's.
    is_baseline BOOLEAN,  -- False for the step's own model.
    curve VARCHAR,  -- roc or gains; for regression fit, a sample of up to 1,000 test rows.
    class VARCHAR,  -- The class that is told from the rest. With several classes, baselines have no curves.
    x DOUBLE,  -- roc: the false positive rate. gains: the share of rows, highest score first. fit: the true value.
    y DOUBLE  -- roc and gains: the share of the class that is found. fit: the predicted value.
);
