-- The customers who were active at each cut-off, and whether they then bought nothing.
WITH returned AS (
    SELECT DISTINCT as_of, customer AS entity
    FROM cutoffs
    JOIN baskets ON occurred_at >= boundary AND occurred_at < boundary + $horizon
    WHERE items > 0
)

SELECT customers.*, returned.entity IS NULL AS churn
FROM ({{ customers }}) AS customers
LEFT JOIN returned USING (as_of, entity)
WHERE recency_days <= $active_days
