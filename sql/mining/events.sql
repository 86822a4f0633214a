-- One row per event that a step's `where` and `last` choose.
SELECT {{ group_key }} AS group_key, entity, {{ time }} AS time, item
FROM ({{ source }}) AS lines
WHERE {{ is_recent }} AND (
{{ where }}
)
