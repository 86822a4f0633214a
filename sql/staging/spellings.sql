-- One row per way in which an item is written, with the item's commonest spelling and its label.
WITH uses AS (
    SELECT item AS written, label, {{ is_purchase }} AS is_purchase, count(*) AS lines
    FROM {{ lines }}
    WHERE fate IS NULL
    GROUP BY ALL
),

keyed AS (SELECT *, spelling_of(written) AS spelling, item_key(written, $case_sensitive) AS key FROM uses),

names AS (
    SELECT key, first(spelling ORDER BY lines DESC, spelling) AS item
    FROM (SELECT key, spelling, sum(lines) AS lines FROM keyed GROUP BY ALL)
    GROUP BY key
),

labels AS (
    SELECT key, first(label ORDER BY is_purchase DESC, lines DESC, label) AS label
    FROM (SELECT key, spelling_of(label) AS label, is_purchase, sum(lines) AS lines FROM keyed GROUP BY ALL)
    WHERE label <> ''
    GROUP BY key
),

given AS (SELECT name, item_key(name, $case_sensitive) AS key FROM unnest($excluded::VARCHAR[]) AS each (name)),

-- A name that is no item's code stands for the items that were ever sold under that label.
excluded AS (
    SELECT key, list(DISTINCT name) AS excluded_as
    FROM (
        FROM given
        UNION ALL
        SELECT name, sold.key
        FROM (SELECT key, label FROM keyed WHERE is_purchase UNION SELECT key, label FROM products) AS sold
        JOIN given ON given.key = item_key(sold.label, $case_sensitive)
        WHERE given.key NOT IN (SELECT key FROM keyed)
    )
    GROUP BY key
)

SELECT
    written,
    item,
    coalesce(products.label, labels.label, item) AS label,
    products.hierarchy,
    excluded_as IS NOT NULL AS is_excluded,
    excluded_as
FROM (SELECT DISTINCT written, key FROM keyed)
JOIN names USING (key)
LEFT JOIN labels USING (key)
LEFT JOIN products USING (key)
LEFT JOIN excluded USING (key)
ORDER BY item, written
