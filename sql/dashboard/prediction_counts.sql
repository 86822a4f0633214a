-- One row: how many entities' ids hold $search, and the revenue at risk among them.
SELECT count(*) AS entities, sum(revenue_at_risk::DECIMAL(38, 2))::DOUBLE AS at_risk
FROM {{ predictions }}
WHERE contains(lower(entity::VARCHAR), lower($search))
