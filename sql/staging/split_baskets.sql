-- Where a time of day is part of the basket id: of the ids without it that have several lines, how
-- many fall apart into baskets that are only moments apart, as when each line has its own scan time.
WITH days AS (
    SELECT min(occurred_at) AS first, max(occurred_at) AS last
    FROM {{ lines }}
    WHERE fate IS NULL
    GROUP BY regexp_replace(basket, ' \d\d:\d\d:\d\d[.\d]*', '')
    HAVING count(*) > 1
)

SELECT count(*) AS baskets, count(*) FILTER (first < last AND last - first <= INTERVAL 10 MINUTE) AS split
FROM days
