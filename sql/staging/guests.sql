-- The customers who are no one person: those `named`, or else by their name, or a number such as 0 or 9999
-- with far more lines than any of many others.
WITH customers AS MATERIALIZED (
    SELECT
        customer,
        count(*) AS lines,
        regexp_full_match(customer, '0+|-1|9{3,}') AS is_round,
        regexp_full_match(
            lower(customer),
            '(guest|anonymous|unknown|walk[ -]?in|cash|no)([ _-]?(customer|sale|user))|guest|anonymous|unknown|walk[ -]?in|gast|laufkund(e|schaft)|barverkauf'
        ) AS is_named
    FROM {{ lines }}
    WHERE fate IS NULL AND customer IS NOT NULL
    GROUP BY customer
)

SELECT customer
FROM customers
WHERE coalesce(list_contains($named::VARCHAR[], lower(customer)), is_named OR (
    is_round AND lines >= (SELECT 5 * max(lines) FROM customers WHERE NOT (is_round OR is_named) HAVING count(*) >= 20)
))
ORDER BY customer
