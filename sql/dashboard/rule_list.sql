-- The first rules in an order; all of them where $rows is null.
SELECT
    antecedent, consequent, antecedent_text, consequent_text, support_count, confidence, adjusted_lift,
    revenue, missed_count, holdout_confidence, confidence / adjusted_lift AS expected, rank IS NOT NULL AS is_best,
    is_redundant
FROM ({{ chosen }})
ORDER BY {{ order }} NULLS LAST, lift DESC, support_count DESC
LIMIT $rows
