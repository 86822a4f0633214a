-- A product table from the lines' own columns: one row per item, with the path that most of its lines give.
CREATE OR REPLACE TABLE products AS
WITH uses AS (
    SELECT item AS written, [{{ hierarchy }}]::VARCHAR[] AS path, count(*) AS lines
    FROM {{ lines }}
    WHERE fate IS NULL
    GROUP BY ALL
),

cells AS (
    SELECT *, item_key(name, $case_sensitive) AS name_key
    FROM (SELECT *, unnest(path) AS name, generate_subscripts(path, 1) AS depth FROM uses)
),

-- Like an item, a group goes by its commonest spelling.
names AS (
    SELECT depth, name_key, first(spelling ORDER BY lines DESC, spelling) AS spelling
    FROM (SELECT depth, name_key, spelling_of(name) AS spelling, sum(lines) AS lines FROM cells GROUP BY ALL)
    WHERE spelling <> ''
    GROUP BY ALL
),

paths AS (
    SELECT item_key(written, $case_sensitive) AS key, hierarchy, sum(lines) AS lines
    FROM (
        SELECT written, path, lines, list(spelling ORDER BY depth) AS hierarchy
        FROM cells
        LEFT JOIN names USING (depth, name_key)
        GROUP BY ALL
    )
    GROUP BY ALL
)

SELECT key, NULL::VARCHAR AS label, first(hierarchy ORDER BY list_count(hierarchy) DESC, lines DESC, hierarchy) AS hierarchy
FROM paths
GROUP BY key
