-- One row per view or table of the warehouse, followed by one for each of its columns.
WITH relations AS (
    SELECT database_name, schema_name, view_name AS table_name, comment FROM duckdb_views()
    UNION ALL
    SELECT database_name, schema_name, table_name, comment FROM duckdb_tables()
)

SELECT schema_name, table_name, column_name, data_type, comment
FROM (
    FROM relations
    UNION ALL BY NAME
    SELECT database_name, schema_name, table_name, column_index, column_name, data_type, comment
    FROM duckdb_columns()
)
WHERE database_name = current_database()
    AND schema_name IN ('main', 'steps', 'history', 'internal')
ORDER BY schema_name <> 'main', schema_name DESC, table_name, column_index NULLS FIRST
