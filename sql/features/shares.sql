-- The rows of `features`, with the share of each leading category in what the customer had bought
-- by then.
WITH shares AS (
    SELECT customer AS entity, as_of, {{ shares }}
    FROM cutoffs
    JOIN spending ON period <= boundary
    GROUP BY customer, as_of
)

SELECT features.*, {{ columns }}
FROM features
LEFT JOIN shares USING (entity, as_of)
ORDER BY as_of, entity
