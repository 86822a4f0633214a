-- One row per basket and customer. A basket of returns has no items, but counts in money.
SELECT
    customer,
    min(min(occurred_at)) OVER (PARTITION BY basket) AS occurred_at,
    max(occurred_at) AS last_line_at,
    count(*) AS lines,
    count(DISTINCT item) FILTER (coalesce(quantity > 0, true)) AS items,
    sum(amount) AS spend
FROM ({{ transactions }})
GROUP BY basket, customer
