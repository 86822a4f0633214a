-- The days that the data spans, and those within which four in five next purchases come.
WITH visits AS (
    SELECT DISTINCT customer, occurred_at::DATE AS day
    FROM ({{ transactions }})
    WHERE customer IS NOT NULL AND {{ is_purchase }}
),

gaps AS (SELECT day, day - lag(day) OVER (PARTITION BY customer ORDER BY day) AS days FROM visits)

SELECT coalesce(max(day) - min(day), 0) AS span_days, quantile_disc(days, 0.8) AS long_gap_days
FROM gaps
