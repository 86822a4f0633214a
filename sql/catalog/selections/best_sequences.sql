-- The sequences that beat chance and repeat no item, strongest evidence first.
SELECT * FROM {{ schema }}sequences WHERE rank IS NOT NULL ORDER BY step, version, group_key, rank
