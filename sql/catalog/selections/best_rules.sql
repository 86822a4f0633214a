-- The rules that beat chance and are not redundant, strongest evidence first.
SELECT * FROM {{ schema }}rules WHERE rank IS NOT NULL ORDER BY step, version, group_key, rank
