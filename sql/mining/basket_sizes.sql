-- The usual and the largest number of distinct items in a basket.
WITH sizes AS (
    SELECT count(DISTINCT item) AS size
    FROM ({{ transactions }})
    WHERE {{ is_purchase }}
    GROUP BY basket
)

SELECT median(size) AS median, max(size) AS largest FROM sizes
