-- One row per basket that a step's `where` and `last` choose. Its time is its earliest line's.
CREATE TABLE baskets AS
SELECT
    basket,
    min(occurred_at) AS time,
    {{ group_key }} AS group_key,
    {{ is_held_out }} AS is_held_out,
    {{ is_oversize }} AS is_oversize
FROM ({{ source }}) AS lines
GROUP BY basket
HAVING {{ is_recent }} AND bool_or(
{{ where }}
)
