-- The number of a step's current version.
CREATE MACRO current_version(step_name) AS internal.current_number(step_name);

-- The number of the version that came just before a step's current one. Null if there is none.
CREATE MACRO previous_version(step_name) AS internal.previous_number(step_name);
