-- What else a basket is likely to want: one row per item, by the surest rule that applies.
CREATE MACRO recommend(basket) AS TABLE
WITH applying AS (
    SELECT step, group_key, unnest(consequent) AS item, confidence, lift, support_count, antecedent
    FROM rules
    WHERE lift > 1 AND list_has_all(basket::VARCHAR[], antecedent::VARCHAR[])
)

SELECT *
FROM applying
WHERE NOT list_contains(basket::VARCHAR[], item::VARCHAR)
QUALIFY row_number() OVER (
    PARTITION BY step, group_key, item ORDER BY confidence DESC, support_count DESC, antecedent
) = 1
ORDER BY confidence DESC, lift DESC, item, step, group_key;
