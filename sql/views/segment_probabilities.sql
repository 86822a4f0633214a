-- One row per entity and segment of a Gaussian mixture.
CREATE TABLE segment_probabilities (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    segment INTEGER,
    probability DOUBLE  -- How likely the entity is to belong to that segment.
);
