-- One row per day with a purchase, in order.
SELECT min(occurred_at) AS first_at, max(last_line_at) AS last_at, count(*) AS baskets
FROM baskets
WHERE items > 0
GROUP BY occurred_at::DATE
ORDER BY first_at
