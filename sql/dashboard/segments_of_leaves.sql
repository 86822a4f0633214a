-- The segment of each of some leaves of the tree.
SELECT leaf, min(segment) AS segment
FROM {{ segments }}
WHERE leaf IN (SELECT unnest($leaves::BIGINT[]))
GROUP BY leaf
