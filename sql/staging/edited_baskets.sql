-- The baskets in which files disagree about an item: no one file has all its values.
WITH items AS (
    SELECT owner, occurred_at, key
    FROM copies
    GROUP BY ALL
    HAVING min(file) < max(file) AND min(typed_values) < max(typed_values)
),

counts AS (
    SELECT owner, occurred_at, key, grouping(file) = 1 AS is_of_all, count(DISTINCT typed_values) AS versions
    FROM copies
    SEMI JOIN items USING (owner, key)
    GROUP BY GROUPING SETS ((owner, occurred_at, key), (owner, occurred_at, key, file))
)

SELECT count(DISTINCT owner) AS baskets, min(owner) AS example
FROM (
    SELECT owner
    FROM counts
    GROUP BY owner, occurred_at, key
    HAVING max(versions) FILTER (is_of_all) > max(versions) FILTER (NOT is_of_all)
)
