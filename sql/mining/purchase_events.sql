-- One row per purchase line, at its basket's time, which is that of the basket's earliest line.
WITH basket_times AS (
    SELECT basket, min(occurred_at) AS occurred_at FROM ({{ transactions }}) GROUP BY basket
)

SELECT customer AS entity, occurred_at AS time, item, is_oversize
FROM ({{ purchases }})
JOIN basket_times USING (basket)
