-- One row per cut-off and customer who had bought by then. Features see only what came before
-- `seen_until`. With a label that is the cut-off's `boundary`, from which on the label sees.
WITH history AS (
    SELECT as_of, boundary, customer, occurred_at, items, spend
    FROM cutoffs
    JOIN baskets ON occurred_at < seen_until
    WHERE customer IS NOT NULL
),

features AS (
    SELECT
        customer AS entity,
        as_of,
        greatest(epoch(as_of - max(occurred_at) FILTER (items > 0)), 0) / 86400 AS recency_days,
        count(*) FILTER (items > 0) AS frequency,
        sum(spend) AS monetary,
        greatest(epoch(as_of - min(occurred_at) FILTER (items > 0)), 0) / 86400 AS tenure_days,
        sum(items) / frequency AS basket_size,
        count(*) FILTER (items > 0 AND occurred_at >= boundary - INTERVAL 28 DAY) AS baskets_28d,
        count(*) FILTER (items > 0 AND occurred_at >= boundary - INTERVAL 84 DAY) AS baskets_84d,
        sum(if(occurred_at >= boundary - INTERVAL 28 DAY, spend, spend - spend)) AS spend_28d,
        sum(if(occurred_at >= boundary - INTERVAL 84 DAY, spend, spend - spend)) AS spend_84d
    FROM history
    GROUP BY customer, as_of
    HAVING frequency > 0
)

SELECT * FROM features
