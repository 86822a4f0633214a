-- One row per item of the product table and different thing that the table says about it.
CREATE OR REPLACE TABLE products AS
WITH described AS MATERIALIZED (
    SELECT item_key(item, $case_sensitive) AS key, label, hierarchy
    FROM (
        SELECT {{ item }} AS item, {{ label }} AS label, [{{ hierarchy }}]::VARCHAR[] AS hierarchy
        FROM cells
        WHERE problem IS NULL
    )
),

repeated AS (SELECT key FROM described WHERE key <> '' GROUP BY key HAVING count(*) > 1)

FROM described ANTI JOIN repeated USING (key) WHERE key <> ''
UNION ALL
SELECT DISTINCT * FROM described SEMI JOIN repeated USING (key)
