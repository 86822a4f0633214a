-- The sequences that $patterns has as JSON, where the step kept them.
SELECT pattern, support_count, antecedent_count, confidence, wait_median, lift, rank IS NOT NULL AS is_best
FROM {{ sequences }}
WHERE group_key IS NOT DISTINCT FROM $group
    AND size BETWEEN 2 AND $longest
    AND pattern IN (SELECT unnest(from_json($patterns, '[[["VARCHAR"]]]')))
