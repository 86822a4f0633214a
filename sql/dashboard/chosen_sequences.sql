-- The sequences of several steps that pass a reader's filters.
SELECT *
FROM {{ sequences }}
WHERE group_key IS NOT DISTINCT FROM $group
    AND size > 1
    AND is_repurchase = $repurchases
    AND (NOT $best_only OR rank IS NOT NULL)
    AND (
{{ is_sought }}
    )
