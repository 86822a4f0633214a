-- One row per version of a model: whether it replaced the current one, and why. Versions that did
-- not are in history.model_promotions only.
CREATE TABLE model_promotions (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The new version.
    incumbent_version INTEGER,  -- The version that was current. Null for a first model.
    is_promoted BOOLEAN,  -- Whether the new version became current.
    reason VARCHAR,  -- The decision, as a sentence.
    metric VARCHAR,  -- The metric that decided.
    value DOUBLE,  -- The new version's metric on the compared rows. Null if none were compared.
    incumbent_value DOUBLE,  -- The incumbent's metric on the same rows.
    gain_low DOUBLE,  -- The low end of the 95% paired bootstrap interval of the gain. Above 0 is better.
    gain_high DOUBLE,  -- The high end. A version is held back when this is below 0.
    mcnemar_p DOUBLE,  -- McNemar's p-value for the two models' mistakes. It decides nothing.
    compared_rows BIGINT  -- Test rows that neither version learned from.
);
