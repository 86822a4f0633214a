-- One row per row of `features` and earlier week in which that customer had a basket.
SELECT
    entity,
    as_of,
    (epoch_us(boundary) - epoch_us(occurred_at) - 1) // epoch_us(INTERVAL 7 DAY) AS weeks_ago,
    count(*) FILTER (items > 0) AS baskets,
    sum(items)::BIGINT AS items,
    sum(spend) AS spend
FROM features
JOIN cutoffs USING (as_of)
JOIN baskets ON customer = entity AND occurred_at < boundary
WHERE weeks_ago < {{ weeks }}
GROUP BY ALL
ORDER BY as_of, entity, weeks_ago
