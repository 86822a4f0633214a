-- How many of the newly loaded baskets lie on different days or belong to different customers.
-- Half a day's leeway lets a basket run past midnight.
WITH baskets AS (
    SELECT
        max(occurred_at) - min(occurred_at) >= INTERVAL 12 HOUR AS spans_days,
        min(CASE WHEN {{ customer }} IS NOT NULL THEN hash(customer) END)
        < max(CASE WHEN {{ customer }} IS NOT NULL THEN hash(customer) END) AS spans_customers
    FROM {{ lines }}
    WHERE fate IS NULL AND {{ is_new }}
    GROUP BY hash(basket)
)

SELECT
    count(*) AS baskets,
    count(*) FILTER (spans_days) AS days,
    count(*) FILTER (spans_customers) AS customers
FROM baskets
