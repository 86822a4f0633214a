-- One row per merge. In the order of node, the last four columns are SciPy's linkage matrix.
CREATE TABLE segment_tree (
    step VARCHAR,
    version INTEGER,
    node BIGINT,
    left_node BIGINT,
    right_node BIGINT,
    height DOUBLE,
    size BIGINT
);
