-- One row per row of `features` and leading category that the customer had bought from by then.
-- A share is of the spend on purchases or, in a source without money, of the purchase lines.
WITH purchases AS (
    SELECT customer, occurred_at, nullif({{ category }}::VARCHAR, '') AS category, {{ weight }} AS weight
    FROM ({{ transactions }})
    WHERE customer IS NOT NULL AND coalesce(quantity > 0, true) AND {{ weight }} > 0
),

leading_categories AS (
    SELECT category, row_number() OVER (ORDER BY sum(weight) DESC, category) AS place
    FROM purchases
    WHERE category IS NOT NULL
    GROUP BY category
    QUALIFY place <= $most
),

shares AS (
    SELECT
        customer AS entity,
        as_of,
        category,
        sum(weight) / sum(sum(weight)) OVER (PARTITION BY customer, as_of) AS share
    FROM cutoffs
    JOIN purchases ON occurred_at < boundary
    GROUP BY customer, as_of, category
)

SELECT category, entity, as_of, share
FROM leading_categories
LEFT JOIN shares USING (category)
ORDER BY place
