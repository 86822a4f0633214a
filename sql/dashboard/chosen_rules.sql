-- The rules that pass a reader's filters.
SELECT *
FROM {{ rules }}
WHERE group_key IS NOT DISTINCT FROM $group
    AND confidence >= $min_confidence
    AND coalesce(adjusted_lift, lift) >= $min_lift
    AND support_count >= $min_count
    AND (NOT $best_only OR rank IS NOT NULL)
    AND (
{{ is_sought }}
    )
