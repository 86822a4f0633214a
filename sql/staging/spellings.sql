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

excluded AS (SELECT item_key(unnest($excluded::VARCHAR[]), $case_sensitive) AS key)

SELECT
    written,
    item,
    coalesce(products.label, labels.label, item) AS label,
    products.hierarchy,
    key IN (FROM excluded) OR item_key(coalesce(products.label, labels.label, item), $case_sensitive)
        IN (FROM excluded WHERE key NOT IN (SELECT key FROM keyed)) AS is_excluded
FROM (SELECT DISTINCT written, key FROM keyed)
JOIN names USING (key)
LEFT JOIN labels USING (key)
LEFT JOIN products USING (key)
ORDER BY item, written
