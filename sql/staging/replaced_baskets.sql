-- One row per earlier content of a file, with the baskets that its new content holds too, and how
-- many of those look like other baskets under the same id. A correction keeps a basket's time, or its
-- customer and day; where there is neither, some of its items. A refund under an order's id replaces
-- no purchase.
CREATE OR REPLACE TABLE replaced AS
WITH new AS (
    SELECT basket, min(occurred_at) AS occurred_at, min({{ customer }}) AS customer,
        {{ items }} AS items, bool_and(coalesce(quantity < 0, false)) AS is_refund
    FROM {{ new }}
    WHERE fate IS NULL
    GROUP BY basket
),

old AS (
    SELECT file_index, basket, count(*) AS lines, min(occurred_at) AS occurred_at, min({{ customer }}) AS customer,
        {{ items }} AS items, bool_and(coalesce(quantity < 0, false)) AS is_refund
    FROM {{ old }}
    WHERE fate IS NULL AND basket IN (SELECT basket FROM new)
    GROUP BY file_index, basket
)

SELECT
    file_index,
    basket,
    lines,
    abs(epoch(new.occurred_at - old.occurred_at)) / 3600 AS hours_apart,
    new.occurred_at::DATE <> old.occurred_at::DATE AS on_other_day,
    new.customer <> old.customer AS by_other_customer,
    list_has_any(new.items, old.items) AS shares_items
FROM old
JOIN new USING (basket)
WHERE old.is_refund OR NOT new.is_refund;

SELECT
    file_index,
    sum(lines) AS lines,
    count(*) AS baskets,
    count(*) FILTER (hours_apart >= 12 OR (hours_apart >= 1 AND (on_other_day OR by_other_customer))) AS days,
    count(*) FILTER (hours_apart IS NULL AND by_other_customer) AS customers,
    count(*) FILTER (NOT shares_items) AS contents
FROM replaced
GROUP BY file_index
