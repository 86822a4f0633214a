-- One row per basket whose lines lie in several slices, and so were not summed together.
CREATE TABLE straddlers AS
WITH suspects AS (SELECT hash(basket) FROM {{ sums }} GROUP BY ALL HAVING min(file_index) < max(file_index))

SELECT basket, sum(lines) AS lines
FROM {{ sums }}
WHERE hash(basket) IN (FROM suspects)
GROUP BY basket
