-- Whether a column tells apart receipts that share an id. Those differ in their time or customer, or
-- lie apart in the file, unlike the lines of one order that come from several warehouses.
WITH ids AS (
    SELECT
        count(*) AS lines,
        count(DISTINCT {{ till }}) AS tills,
        count(DISTINCT (occurred_at, customer)) > 1
        OR (count(customer) = 0 AND max(line) - min(line) + 1 <> lines) AS are_several
    {{ lines }} AND trim({{ till }}) <> ''
    GROUP BY {{ id }}
)

SELECT coalesce(sum(tills) < sum(lines) AND avg(are_several::INT) FILTER (tills > 1) > 0.5, false) AS is_needed
FROM ids
