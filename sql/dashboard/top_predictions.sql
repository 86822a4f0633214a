-- The first predictions, in an order, of the entities whose id holds $search; all where $rows is null.
SELECT entity::VARCHAR AS entity, prediction::VARCHAR AS prediction, score, revenue_at_risk, reasons
FROM {{ predictions }}
WHERE contains(lower(entity::VARCHAR), lower($search))
ORDER BY {{ order }} DESC NULLS LAST, entity
LIMIT $rows
