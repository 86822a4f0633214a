-- From here on, `cells` has an order's fields on each of its lines.
CREATE TEMP TABLE completed AS
SELECT * EXCLUDE (is_first, is_later) REPLACE ({{ completed }})
FROM marked
WINDOW basket AS (PARTITION BY {{ ids }})
ORDER BY line;

DROP TABLE marked;
CREATE OR REPLACE TEMP VIEW cells AS FROM completed
