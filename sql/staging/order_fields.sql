-- From here on, `cells` has an order's fields on each of its lines.
CREATE TEMP TABLE completed AS
SELECT * EXCLUDE (is_line) REPLACE ({{ completed }})
FROM (SELECT *, problem IS NULL AND {{ is_line }} AS is_line FROM cells)
WINDOW basket AS (PARTITION BY {{ basket }})
ORDER BY line;

CREATE OR REPLACE TEMP VIEW cells AS FROM completed
