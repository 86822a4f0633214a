-- The strongest third steps after some two-step journeys, which $starts has as JSON.
SELECT pattern, support_count, antecedent_count, confidence, wait_median, lift, rank IS NOT NULL AS is_best
FROM ({{ chosen }})
WHERE size = 3 AND pattern[1:2] IN (SELECT unnest(from_json($starts, '[[["VARCHAR"]]]')))
QUALIFY row_number() OVER (PARTITION BY pattern[1:2] ORDER BY {{ order }} NULLS LAST, lift DESC, pattern) <= 2
ORDER BY {{ order }} NULLS LAST, lift DESC, pattern
