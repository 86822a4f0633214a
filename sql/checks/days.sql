-- One row per local day on which a source has rows.
SELECT ({{ local_time }})::DATE AS day, count(*) AS rows, max(occurred_at) AS latest
FROM ({{ source }})
WHERE occurred_at IS NOT NULL
GROUP BY day
ORDER BY day
