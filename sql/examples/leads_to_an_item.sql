-- What do people have in the basket when they buy bananas?
SELECT antecedent_text, consequent_text, confidence, adjusted_lift
FROM rules_for('bananas')
WHERE side = 'consequent' AND rank IS NOT NULL
ORDER BY adjusted_lift DESC
LIMIT 20
