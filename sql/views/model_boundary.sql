-- A picture of an SVM classifier: one row per node of a 60 by 60 grid over two axes. It shows an SVM
-- with the model's settings, fitted on those two axes alone and the rows of model_boundary_points.
CREATE TABLE model_boundary (
    step VARCHAR,  -- The step that trained the model.
    version INTEGER,  -- The step's version.
    x_name VARCHAR,  -- The most influential number column, or the first principal component.
    y_name VARCHAR,  -- The second.
    x DOUBLE,  -- The node, evenly spaced in prepared units.
    y DOUBLE,  -- Likewise.
    x_value DOUBLE,  -- x in the column's own units, for the axis labels; it may be on a log scale.
    y_value DOUBLE,  -- Likewise.
    decision DOUBLE,  -- With two classes: 0 on the boundary, -1 and 1 on the margins, above 0 for the positive class.
    prediction VARCHAR  -- The class on this side of the boundary.
);
