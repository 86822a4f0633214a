-- One row per point of a curve by which a segments step chose a setting.
CREATE TABLE segment_curves (
    step VARCHAR,
    version INTEGER,
    curve VARCHAR,  -- sse (the elbow), silhouette, bic or k_distance.
    x DOUBLE,  -- The number of segments; for k_distance, the share of the rows.
    y DOUBLE  -- The curve's value there.
);
