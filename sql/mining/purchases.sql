-- One row per purchase line. With `net`, a return of the same item in the same basket has one too,
-- for the sake of its amount.
WITH lines AS NOT MATERIALIZED (
    SELECT basket, item, customer, amount, coalesce(quantity > 0, true) AS is_purchase FROM ({{ source }})
)

FROM lines WHERE is_purchase
UNION ALL
SELECT returns.*
FROM (FROM lines WHERE NOT is_purchase AND {{ net }}) AS returns
SEMI JOIN (FROM lines WHERE is_purchase) USING (basket, item)
