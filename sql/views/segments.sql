-- One row per entity. Segment -1 is noise. Only dbscan gives a role (core, border or noise), only
-- gmm a probability, and only hierarchical a leaf, which is the entity's node in segment_tree.
CREATE TABLE segments (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    segment INTEGER,
    name VARCHAR,
    role VARCHAR,
    probability DOUBLE,
    leaf BIGINT
);
