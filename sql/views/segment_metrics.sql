-- One row per measure of how real a step's segments are.
CREATE TABLE segment_metrics (
    step VARCHAR,
    version INTEGER,
    metric VARCHAR,  -- silhouette, chance_silhouette, davies_bouldin, stability, sse, noise_share or largest_share.
    value DOUBLE  -- Its value. Real clusters have a silhouette well above chance_silhouette, and a stability near 1.
);
