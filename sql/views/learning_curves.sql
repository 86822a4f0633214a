-- One row per time that a neural net was validated while it trained.
CREATE TABLE learning_curves (
    step VARCHAR,  -- The step that trained the net.
    version INTEGER,  -- The step's version.
    epoch DOUBLE,  -- Passes over the training rows so far.
    train_loss DOUBLE,  -- The mean since the row before, with dropout and augmentation.
    validation_loss DOUBLE,  -- Cross-entropy, or the squared error of the standardised target.
    validation_accuracy DOUBLE,  -- Empty for regression.
    is_kept BOOLEAN  -- True for the weights that were stored.
);
