-- One row per model or baseline, split and metric.
CREATE TABLE model_metrics (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    model VARCHAR,  -- The step's name, or a baseline: majority, lda, logistic, recency; for regression mean, linear.
    split VARCHAR,  -- train, validation or test.
    metric VARCHAR,  -- roc_auc, average_precision, accuracy, balanced_accuracy, precision, recall, f1, log_loss; for regression rmse, mae, r2.
    value DOUBLE,  -- Higher is better, except for log_loss, rmse and mae.
    is_baseline BOOLEAN  -- False for the step's own model.
);
