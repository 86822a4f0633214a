-- One row per image of an images source.
CREATE TABLE images (
    source VARCHAR,  -- The source that holds the image.
    entity VARCHAR,  -- Its file, below the source's folder; for an IDX file, with # and its number.
    label VARCHAR,  -- Its class, if its folder or a file of labels gives one.
    split VARCHAR,  -- train, validation or test, if its folder or file is so named.
    checksum VARCHAR,  -- Of its pixels, and so alike for copies.
    height INTEGER,  -- In pixels, as stored.
    width INTEGER,  -- In pixels, as stored.
    channels INTEGER  -- 1 for grey, and 3 for colour.
);
