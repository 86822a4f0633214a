-- The first sequences of at most $longest steps, in an order; all of them where $rows is null.
SELECT
    pattern, pattern_text, support_count, antecedent_count, confidence, wait_q1, wait_median, wait_q3, lift,
    confidence / lift AS expected, rank IS NOT NULL AS is_best
FROM ({{ chosen }})
WHERE $longest IS NULL OR {{ measure }} <= $longest
ORDER BY {{ order }} NULLS LAST, lift DESC, support_count DESC, confidence DESC
LIMIT $rows
