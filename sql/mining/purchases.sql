-- One row per purchase line in a step's scope.
WITH purchases AS NOT MATERIALIZED (
    SELECT basket, item, customer FROM ({{ transactions }}) WHERE coalesce(quantity > 0, true)
),

oversize AS (
    SELECT basket
    FROM purchases
    WHERE {{ max_basket_size }} IS NOT NULL
    GROUP BY basket
    HAVING count(DISTINCT item) > {{ max_basket_size }}
)

SELECT *, basket IN (FROM oversize) AS is_oversize
FROM purchases
