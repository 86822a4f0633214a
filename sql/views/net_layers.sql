-- One row per layer of a trained neural net.
CREATE TABLE net_layers (
    step VARCHAR,  -- The step that trained the net.
    version INTEGER,  -- The step's version.
    position INTEGER,  -- From 1, the layer that reads the input.
    layer VARCHAR,  -- Its kind and number, such as conv2.
    settings VARCHAR,  -- Such as its filters, size and stride.
    output_shape VARCHAR,  -- Height x width x channels, steps x channels, or units.
    parameters BIGINT,  -- The numbers that it learns.
    flops BIGINT  -- Multiplications and additions for one row, in convolutions and dense layers.
);
