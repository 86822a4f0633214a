-- The rows of an earlier catalog, but those of the current versions and the last run, which are read
-- anew. A catalog from after this run belongs to a store that was since reset or restored.
CREATE OR REPLACE TEMP MACRO is_reusable(folder) AS
NOT list_contains(string_split({{ current }}, ' '), folder)
AND (SELECT coalesce(max(run), 0) FROM earlier.main.runs) <= {{ run }};

-- Layouts come first: were a later copy to fail, no version would be known without its layout.
INSERT INTO known_layouts FROM earlier.internal.layouts WHERE is_reusable(folder);
INSERT INTO known_versions FROM earlier.main.versions WHERE is_reusable(folder);
INSERT INTO known_runs FROM earlier.main.runs WHERE is_reusable('') AND run < {{ run }};
DROP MACRO is_reusable;
