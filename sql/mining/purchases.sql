-- One row per purchase line. With `net`, a return has one too, for the sake of its amount.
SELECT basket, item, customer, amount, {{ is_purchase }} AS is_purchase
FROM ({{ source }})
WHERE {{ is_purchase }} OR {{ net }}
