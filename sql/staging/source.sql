-- One row per line of a source, as every step sees it. `where` may use the file's own columns.
-- One that is about items alone is tested once for each item, where DuckDB would test each line.
SELECT {{ outer }}
FROM (
    SELECT {{ inner }}
    FROM lines
    JOIN (
        SELECT * FROM (SELECT written AS item_as_written, {{ of_items }} FROM spellings WHERE NOT is_excluded)
        WHERE (
{{ where_of_items }}
        )
    ) AS known ON lines.item = known.item_as_written
    WHERE lines.fate IS NULL
)
WHERE (
{{ where_of_lines }}
)
