-- One row per known customer, category and period between cut-offs, with the weight of the purchases:
-- their spend or, in a source without money, their lines. A period goes by the boundary that ends it.
CREATE TABLE spending AS
SELECT
    customer,
    nullif({{ category }}::VARCHAR, '') AS category,
    CASE {{ periods }} END AS period,
    sum({{ weight }}) AS weight
FROM ({{ transactions }})
WHERE customer IS NOT NULL AND {{ is_purchase }} AND {{ weight }} > 0
GROUP BY 1, 2, 3
