-- One row per row that only one of two versions of a table has.
WITH old_rows AS (SELECT {{ columns }} FROM ({{ old }})),

new_rows AS (SELECT {{ columns }} FROM ({{ new }}))

SELECT 'came' AS change, * FROM (FROM new_rows EXCEPT ALL FROM old_rows)
UNION ALL
SELECT 'went' AS change, * FROM (FROM old_rows EXCEPT ALL FROM new_rows)
ORDER BY ALL
