-- Which of the best rules are new since the version before, and which are gone?
SELECT change, antecedent_text, consequent_text, old_confidence, new_confidence
FROM rule_changes('basket_rules')
WHERE change <> 'moved' AND coalesce(new_rank, old_rank) <= 50
