-- One row per entity that a score step scored.
CREATE TABLE predictions (
    step VARCHAR,  -- The score step.
    version INTEGER,  -- The step's version.
    entity VARCHAR,  -- The customer or other thing; its row number if the table has no id.
    prediction VARCHAR,  -- The class, the segment or the value.
    score DOUBLE,  -- The probability of the positive class, the top class or the segment; or the value.
    revenue_at_risk DOUBLE,  -- The score times the spend expected in a churn period, or times the step's revenue column.
    reasons VARCHAR  -- The values that did most to bring this prediction about, strongest first, joined by semicolons.
);
