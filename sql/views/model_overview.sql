-- One row per trained model: what it predicts, how it was made, and how it did on the test rows.
CREATE TABLE model_overview (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    kind VARCHAR,  -- svm, mlp or cnn.
    target VARCHAR,  -- The column that it predicts.
    task VARCHAR,  -- binary, multiclass or regression.
    positive_class VARCHAR,  -- Of two classes, the one whose probability is the score.
    threshold DOUBLE,  -- The score from which it predicts the positive class.
    metric VARCHAR,  -- The metric by which it was tuned and promoted.
    value DOUBLE,  -- That metric on the test rows.
    best_baseline VARCHAR,  -- The baseline that did best on the test rows.
    baseline_value DOUBLE,  -- That baseline's metric.
    warning VARCHAR,  -- Why to doubt the model, in sentences. Null if there is no reason.
    split_by VARCHAR,  -- How the rows were split, in words.
    train_rows BIGINT,  -- The rows that it was fitted on.
    validation_rows BIGINT,  -- The rows that calibrated it and chose its threshold.
    test_rows BIGINT,  -- The rows that only measured it.
    solver VARCHAR,  -- For an SVM: exact, linear or nystroem.
    settings JSON  -- The settings that were tuned or chosen, such as C and gamma.
);
