-- One row per kept version of a source or step.
CREATE TABLE versions AS
WITH manifests AS (
    SELECT unnest(from_json({{ versions }}, '[{
        "name": "VARCHAR", "version": "INTEGER", "created_at": "TIMESTAMP", "is_current": "BOOLEAN",
        "kind": "VARCHAR", "headline": "VARCHAR", "parameters": "JSON", "inputs": "JSON"
    }]')) AS manifest
)
SELECT name AS step, * EXCLUDE (name)
FROM (SELECT manifest.* FROM manifests)
ORDER BY step, version;

-- One row per run and source or step.
CREATE TABLE runs AS
WITH records AS (
    SELECT unnest(from_json({{ runs }}, '[{
        "run": "INTEGER", "started_at": "TIMESTAMP",
        "outcomes": [{"step": "VARCHAR", "state": "VARCHAR", "seconds": "DOUBLE", "message": "VARCHAR"}]
    }]')) AS record
)
SELECT record.run, record.started_at, unnest(record.outcomes, recursive := true)
FROM records;
