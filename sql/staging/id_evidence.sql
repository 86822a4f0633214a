-- What the values of one id column have in common. Text among the numbers, such as "guest", does not
-- stop a spreadsheet from turning those into floats; but a few items named like 2.0 are no such case.
WITH ids AS (
    SELECT id, regexp_full_match(id, '-?\d+([.,]\d+)?') AS is_number, regexp_full_match(id, '-?\d+[.,]00?') AS is_float
    FROM (SELECT DISTINCT tidy({{ cell }}) AS id FROM ({{ rows }}))
    WHERE id NOTNULL AND NOT ({{ may_be_missing }} AND is_missing(id))
)

SELECT
    coalesce(bool_or(is_number), false) AS has_numbers,
    coalesce(bool_and(is_float) FILTER (is_number) AND ({{ may_be_missing }} OR avg(is_float::INT) > 0.5), false) AS are_floats,
    coalesce(bool_and(is_number), true) AS are_numbers
FROM ids
