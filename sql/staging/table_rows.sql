-- One row per row of a table's file. `fate` is null for a row that can be used.
WITH judged AS (
    SELECT
        *,
        coalesce(problem, {{ blank_entity }}) AS reason,
        problem IS NULL AND trim(concat({{ texts }})) = '' AS is_empty
    FROM cells
)

SELECT
    line,
    reason,
    CASE
        WHEN is_empty THEN 'empty rows'
        WHEN line = (SELECT max(line) FROM judged WHERE NOT is_empty) AND is_total({{ first }}) THEN 'totals'
        WHEN line = {{ line_of_units }} THEN 'rows of units'
        WHEN {{ first }} = '```' AND concat({{ texts }}) = '```' THEN 'footers'
        WHEN reason IS NOT NULL THEN 'rejected'
    END AS fate,
    CASE WHEN reason IS NOT NULL THEN left(concat_ws(',', {{ texts }}), 2000) END AS raw,
    {{ columns }}
FROM judged
