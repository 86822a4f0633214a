-- For the macro `customer`: one row per customer of each features step that has no label.
CREATE TABLE customer_features (
    step VARCHAR,
    entity VARCHAR,
    pairs VARCHAR[][]  -- Each feature's name and value.
);
