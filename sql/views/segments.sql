-- One row per entity of a segments step.
CREATE TABLE segments (
    step VARCHAR,
    version INTEGER,
    entity VARCHAR,
    segment INTEGER,
    name VARCHAR,  -- The segment's name.
    role VARCHAR,  -- With dbscan: core, border or noise.
    probability DOUBLE,  -- With gmm: how likely the entity is to belong to the segment.
    leaf BIGINT  -- With hierarchical: the entity's node in segment_tree.
);
