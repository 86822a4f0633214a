-- The strongest rules with one item on each side.
SELECT antecedent[1] AS one, consequent[1] AS other, confidence, adjusted_lift, rank IS NOT NULL AS is_best
FROM ({{ chosen }})
WHERE len(antecedent) = 1 AND len(consequent) = 1
ORDER BY rank NULLS LAST, adjusted_lift DESC, one, other
LIMIT 300
