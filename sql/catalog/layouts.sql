-- For Lodeflow itself: one row per kept version, so that no manifest has to be read twice.
CREATE TABLE internal.layouts (
    folder VARCHAR,  -- As in versions.
    tables JSON  -- The files and the column types of each table that a history view gathers.
);
