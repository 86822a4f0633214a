-- One row per purchase line. With `net`, a return has one too, for the sake of its amount.
SELECT basket, item, customer, amount, coalesce(quantity > 0, true) AS is_purchase
FROM ({{ source }})
WHERE coalesce(quantity > 0, true) OR {{ net }}
