-- One row per purchase line of a known customer, with its category and its weight in a share.
SELECT customer, occurred_at, nullif({{ category }}::VARCHAR, '') AS category, {{ weight }} AS weight
FROM ({{ transactions }})
WHERE customer IS NOT NULL AND coalesce(quantity > 0, true) AND {{ weight }} > 0
