-- Which strong pairs are most often left half bought?
SELECT antecedent_text AS bought, consequent_text AS not_bought, missed_count, confidence
FROM best_rules
WHERE len(antecedent) = 1 AND adjusted_lift >= 2
ORDER BY missed_count DESC, rank
LIMIT 20
