-- The rows of `cells`, told apart as an order's first line or one of its later ones.
CREATE TEMP TABLE marked AS
SELECT
    * EXCLUDE (is_line),
    is_line AND NOT is_first AND bool_or(is_first) OVER (PARTITION BY {{ ids }}) AS is_later
FROM (SELECT *, problem IS NULL AND {{ is_line }} AS is_line, is_line AND ({{ is_marked }}) AS is_first FROM cells)
