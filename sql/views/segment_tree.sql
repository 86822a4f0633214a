-- One row per merge of hierarchical segments. In the order of node, the last four columns are SciPy's
-- linkage matrix.
CREATE TABLE segment_tree (
    step VARCHAR,
    version INTEGER,
    node BIGINT,  -- The cluster that the merge makes. The leaves come first in the numbering.
    left_node BIGINT,  -- One of the two clusters that merge.
    right_node BIGINT,  -- The other.
    height DOUBLE,  -- The distance at which they merge.
    size BIGINT  -- How many leaves the new cluster has.
);
