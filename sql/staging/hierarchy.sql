-- A product table from the lines' own columns: one row per item, with the path that most of its lines give.
CREATE OR REPLACE TABLE products AS
WITH uses AS (
    SELECT item AS written, [{{ hierarchy }}]::VARCHAR[] AS path, count(*) AS lines
    FROM {{ lines }}
    WHERE fate IS NULL
    GROUP BY ALL
),

paths AS (
    SELECT
        item_key(written, $case_sensitive) AS key,
        list_transform(path, lambda name: nullif(spelling_of(name), '')) AS hierarchy,
        sum(lines) AS lines
    FROM uses
    GROUP BY ALL
)

SELECT key, NULL::VARCHAR AS label, first(hierarchy ORDER BY list_count(hierarchy) DESC, lines DESC, hierarchy) AS hierarchy
FROM paths
GROUP BY key
