-- Which products belong together, beyond what big baskets explain?
SELECT antecedent_text, consequent_text, support_count, confidence, adjusted_lift
FROM best_rules
WHERE step = 'basket_rules'
ORDER BY rank
LIMIT 20
