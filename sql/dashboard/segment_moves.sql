-- One row per pair of segments: how many went from one to the other. Null is outside the data.
SELECT earlier.segment AS from_segment, later.segment AS to_segment, count(*) AS entities
FROM {{ earlier }} AS earlier
FULL JOIN {{ segments }} AS later ON earlier.entity = later.entity
GROUP BY ALL
ORDER BY ALL
