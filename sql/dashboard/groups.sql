-- One row per group of a mining step, the one with the most patterns first.
SELECT group_key FROM {{ patterns }} GROUP BY ALL ORDER BY count(*) DESC, group_key
