-- The first predictions, in an order, of the entities whose id holds $search; all where $rows is null.
SELECT entity, prediction, score, revenue_at_risk, reasons
FROM {{ predictions }}
WHERE contains(lower(entity), lower($search))
ORDER BY {{ order }} DESC NULLS LAST, entity
LIMIT $rows
