-- One row per scored entity. The score is the probability of the positive class, or of the segment.
CREATE TABLE predictions (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    prediction VARCHAR,
    score DOUBLE
);
