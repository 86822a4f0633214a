-- One row: how many entities' ids hold $search, and whether any has revenue at risk.
SELECT count(*) AS entities, count(revenue_at_risk) > 0 AS has_revenue
FROM {{ predictions }}
WHERE contains(lower(entity), lower($search))
