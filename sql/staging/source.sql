-- One row per line of a source, as every step sees it. `where` may use the file's own columns.
SELECT {{ outer }}
FROM (
    SELECT {{ inner }}
    FROM lines
    JOIN spellings ON lines.item = spellings.written
    WHERE lines.fate IS NULL AND NOT spellings.is_excluded
)
WHERE (
{{ where }}
)
