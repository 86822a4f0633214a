-- One row per model or baseline, split and metric.
CREATE TABLE model_metrics (
    step VARCHAR,
    version INTEGER,
    model VARCHAR,
    split VARCHAR,
    metric VARCHAR,
    value DOUBLE
);
