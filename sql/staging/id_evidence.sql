-- What the values of one id column have in common. Neither text among the numbers, such as "staff",
-- nor a row typed in later hides that a spreadsheet turned them into floats. But a few items named
-- like 2.0 are no such case, nor is a column with a true fraction.
WITH ids AS (
    SELECT
        regexp_full_match(id, '-?\d+([.,]\d+)?') AS is_number,
        CASE WHEN is_number THEN contains(id, '.') OR contains(id, ',') END AS has_mark,
        CASE WHEN has_mark THEN regexp_matches(id, '[.,]00?$') ELSE false END AS is_float
    FROM (SELECT DISTINCT tidy({{ cell }}) AS id FROM ({{ rows }}))
    WHERE id NOTNULL AND NOT ({{ may_be_missing }} AND is_missing(id))
)

SELECT
    coalesce(
        bool_and(is_float) FILTER (has_mark) AND avg(is_float::INT) > if({{ may_be_missing }}, 0, 0.5), false
    ) AS are_floats,
    coalesce(bool_and(is_number), true) AS are_numbers
FROM ids
