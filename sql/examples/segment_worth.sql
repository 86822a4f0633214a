-- How large is each segment, what does it spend, and how much of it is likely to leave?
WITH risks AS (
    SELECT segment, avg(score) AS mean_risk
    FROM steps.tiers
    JOIN steps.at_risk USING (entity)
    GROUP BY segment
)

SELECT name, size, revenue_share, mean_risk
FROM segment_profiles
LEFT JOIN risks USING (segment)
WHERE step = 'tiers'
ORDER BY revenue_share DESC
