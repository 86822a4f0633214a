-- The current rules with an item, given by code or label, on either side. Those of best_rules come first.
CREATE MACRO rules_for(code_or_label) AS TABLE
WITH meant AS (
    SELECT step, list(item) AS meant_items
    FROM item_labels
    WHERE internal.is_meant(item, label, code_or_label::VARCHAR)
    GROUP BY step
)

SELECT
    step,
    group_key,
    antecedent_text,
    consequent_text,
    CASE WHEN list_has_any(antecedent, meant_items) THEN 'antecedent' ELSE 'consequent' END AS side,
    support_count,
    confidence,
    lift,
    adjusted_lift,
    rank,
    antecedent,
    consequent
FROM rules
JOIN meant USING (step)
WHERE list_has_any(antecedent, meant_items) OR list_has_any(consequent, meant_items)
ORDER BY step, group_key, rank NULLS LAST, lift DESC, antecedent, consequent;
