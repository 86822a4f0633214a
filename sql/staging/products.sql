-- One row per item of the product table, and how many different things the table says about it.
CREATE OR REPLACE TABLE products AS
WITH distinct_rows AS (
    SELECT DISTINCT item_key({{ item }}, $case_sensitive) AS key, {{ label }} AS label, [{{ hierarchy }}]::VARCHAR[] AS hierarchy
    FROM cells
    WHERE problem IS NULL
)

SELECT key, min(label) AS label, min(hierarchy) AS hierarchy, count(*) AS descriptions
FROM distinct_rows
WHERE key <> ''
GROUP BY key
