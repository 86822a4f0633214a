-- One row per row of `features` and earlier week in which that customer had a basket.
WITH recent AS (
    SELECT
        customer AS entity,
        as_of,
        (epoch_us(boundary) - epoch_us(occurred_at) - 1) // epoch_us(INTERVAL 7 DAY) AS weeks_ago,
        items,
        spend
    FROM cutoffs
    JOIN baskets ON occurred_at < boundary AND occurred_at >= boundary - to_weeks({{ weeks }})
)

SELECT entity, as_of, weeks_ago, count(*) FILTER (items > 0) AS baskets, sum(items)::BIGINT AS items, sum(spend) AS spend
FROM recent
SEMI JOIN features USING (entity, as_of)
GROUP BY ALL
ORDER BY as_of, entity, weeks_ago
