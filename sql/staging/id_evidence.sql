-- What the values of one id column have in common. Neither text among the numbers, such as "guest",
-- nor a row typed in later hides that a spreadsheet turned them into floats. But a few items named
-- like 2.0 are no such case, nor is a column with a true fraction.
WITH ids AS (
    SELECT
        regexp_full_match(id, '-?\d+([.,]\d+)?') AS is_number,
        regexp_full_match(id, '-?\d+([.,]00?)?') AS is_whole,
        regexp_full_match(id, '-?\d+[.,]00?') AS is_float
    FROM (SELECT DISTINCT tidy({{ cell }}) AS id FROM ({{ rows }}))
    WHERE id NOTNULL AND NOT ({{ may_be_missing }} AND is_missing(id))
)

SELECT
    coalesce(
        bool_and(is_whole) FILTER (is_number) AND avg(is_float::INT) > if({{ may_be_missing }}, 0, 0.5), false
    ) AS are_floats,
    coalesce(bool_and(is_number), true) AS are_numbers
FROM ids
