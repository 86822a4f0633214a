-- One row per step and layout of its tables: the versions that have it.
SELECT step, tables, string_agg(version, ',' ORDER BY version)
FROM versions
JOIN internal.layouts USING (folder)
WHERE NOT list_contains(string_split($damaged, ' '), folder)
GROUP BY step, tables
ORDER BY step, min(version)
