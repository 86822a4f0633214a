-- The lines of the `fresh` files that earlier files already account for. A line counts as often as
-- it appears in any one file, so its nth copy belongs to the first file that has n of them.
-- `settled` files hold no duplicates of each other, and count together as file -1.
CREATE OR REPLACE TABLE copies AS
WITH lines AS NOT MATERIALIZED (
    SELECT *, file_index::BIGINT AS file FROM {{ fresh }} WHERE fate IS NULL
    {{ settled }}
),

contested AS (
    SELECT hash({{ owner }}, occurred_at) AS moment
    FROM lines
    GROUP BY ALL
    HAVING min(file) < max(file)
),

candidates AS (
    SELECT file, line, {{ owner }} AS owner, occurred_at, item, row({{ values }}) AS typed_values
    FROM lines
    WHERE hash({{ owner }}, occurred_at) IN (FROM contested)
    WINDOW moment AS (PARTITION BY {{ owner }}, occurred_at)
),

keys AS (SELECT item, item_key(item, {{ case_sensitive }}) AS key FROM (SELECT DISTINCT item FROM candidates))

SELECT * EXCLUDE (item), row_number() OVER (PARTITION BY owner, occurred_at, key, typed_values, file ORDER BY line) AS nth
FROM candidates
JOIN keys USING (item);

CREATE OR REPLACE TABLE duplicates AS
SELECT file, line
FROM copies
QUALIFY file > min(file) OVER (PARTITION BY owner, occurred_at, key, typed_values, nth)
ORDER BY file
