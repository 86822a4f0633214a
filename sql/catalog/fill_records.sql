-- The known records of the kept versions, marked as the state has them now, and of the runs.
INSERT INTO versions
WITH kept AS (
    SELECT unnest(folders) AS folder, generate_subscripts(folders, 1) AS place
    FROM (SELECT string_split({{ kept }}, ' ') AS folders)
),

marked AS (
    SELECT * REPLACE (
        list_contains(string_split({{ current }}, ' '), folder) AS is_current,
        list_contains(string_split({{ pinned }}, ' '), folder) AS is_pinned
    )
    FROM known_versions
    JOIN kept USING (folder)
),

previous AS (
    SELECT arg_max(old.folder, old.place)
    FROM marked AS old
    JOIN marked AS now ON now.is_current AND now.step = old.step AND old.place < now.place
    WHERE old.as_of IS NULL AND old.defers_to IS NULL
    GROUP BY old.step
)

SELECT * EXCLUDE (place) REPLACE (folder IN (FROM previous) AS is_previous)
FROM marked
ORDER BY step, version;

INSERT INTO internal.layouts
SELECT DISTINCT ON (folder) * FROM known_layouts SEMI JOIN versions USING (folder);

INSERT INTO runs FROM known_runs;
