-- The rules whose left side a basket holds, for `recommend` to choose from.
SELECT * EXCLUDE (group_key)
FROM {{ rules }}
WHERE group_key IS NOT DISTINCT FROM $group AND list_has_all($basket::VARCHAR[], antecedent)
