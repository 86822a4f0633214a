-- One row per basket and customer. A basket of returns has no items, but counts in money.
WITH sums AS MATERIALIZED (
    SELECT
        basket,
        customer,
        min(occurred_at) AS first_line_at,
        max(occurred_at) AS last_line_at,
        count(*) AS lines,
        -- This takes half the memory of count(DISTINCT item).
        list_unique(list(if({{ is_purchase }}, item, NULL)))::BIGINT AS items,
        sum(amount) AS spend
    FROM ({{ transactions }})
    GROUP BY basket, customer
),

of_several_customers AS (
    SELECT basket, min(first_line_at) AS began_at FROM sums GROUP BY basket HAVING count(*) > 1
)

SELECT basket, customer, coalesce(began_at, first_line_at) AS occurred_at, last_line_at, lines, items, spend
FROM sums
LEFT JOIN of_several_customers USING (basket)
