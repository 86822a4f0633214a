-- One row per training row in the picture of model_boundary; at most 600.
CREATE TABLE model_boundary_points (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    x DOUBLE,  -- In the prepared units of model_boundary.
    y DOUBLE,  -- Likewise.
    x_value DOUBLE,  -- x in the column's own units.
    y_value DOUBLE,  -- Likewise.
    class VARCHAR,  -- The row's true class.
    is_support_vector BOOLEAN  -- Whether the pictured boundary rests on this row.
);
