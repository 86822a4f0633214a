-- What the values of one id column have in common.
SELECT
    count(*) > 0 AS has_values,
    coalesce(bool_and(regexp_full_match(id, '-?\d+[.,]00?')), false) AS are_floats,
    coalesce(bool_and(regexp_full_match(id, '-?\d+([.,]00?)?')), true) AS are_numbers
FROM (SELECT DISTINCT trim({{ cell }}) AS id FROM ({{ rows }}))
WHERE id <> '' AND NOT ({{ may_be_missing }} AND is_missing(id))
