-- The linkage matrix.
SELECT left_node, right_node, height, size FROM {{ segment_tree }} ORDER BY node
