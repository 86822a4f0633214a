-- One row per point of a curve by which a setting was chosen: sse, silhouette or bic against k, and
-- k_distance against the share of the rows.
CREATE TABLE segment_curves (
    step VARCHAR,
    version INTEGER,
    curve VARCHAR,
    x DOUBLE,
    y DOUBLE
);
