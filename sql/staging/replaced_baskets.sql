-- One row per earlier content of a file, with the baskets that its new content holds too, and how
-- many of those look like other baskets under the same id.
WITH new AS (
    SELECT basket, min(occurred_at) AS occurred_at, min(customer) AS customer
    FROM {{ new }}
    WHERE fate IS NULL
    GROUP BY basket
),

old AS (
    SELECT file_index, basket, count(*) AS lines, min(occurred_at) AS occurred_at, min(customer) AS customer
    FROM {{ old }}
    WHERE fate IS NULL AND basket IN (SELECT basket FROM new)
    GROUP BY file_index, basket
)

SELECT
    file_index,
    sum(lines) AS lines,
    count(*) AS baskets,
    count(*) FILTER (abs(epoch(new.occurred_at - old.occurred_at)) >= 12 * 3600) AS days,
    count(*) FILTER (new.occurred_at IS NULL AND new.customer <> old.customer) AS customers
FROM old
JOIN new USING (basket)
GROUP BY file_index
