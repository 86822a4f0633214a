-- One row per kept version of a source or step.
CREATE TABLE versions (
    step VARCHAR,  -- The name of the source or step.
    version INTEGER,
    created_at TIMESTAMP,  -- When it was made, in UTC.
    is_current BOOLEAN,  -- Whether the views show it.
    is_previous BOOLEAN,  -- Whether it came just before the current one, and so is what the changes are measured from.
    is_pinned BOOLEAN,  -- Whether `pin` or `rollback` holds it current.
    as_of DATE,  -- The past day that it rebuilds, if it came from `run --as-of`. Such a version is never current.
    defers_to INTEGER,  -- For a model that was not promoted, the version that stayed current.
    kind VARCHAR,  -- The kind of the source or step.
    headline VARCHAR,  -- The result in one line.
    findings VARCHAR,  -- The main findings, a sentence on each line.
    warnings VARCHAR,  -- Reasons not to rely on it, one on each line.
    notes VARCHAR,  -- Other remarks, one on each line.
    parameters JSON,  -- The settings, defaults included.
    inputs JSON,  -- The folder of each input's version, by its role.
    folder VARCHAR  -- Where it lies within data/.
);
