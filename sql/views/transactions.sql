-- One row per line of a basket. Times are in UTC.
CREATE TABLE transactions (
    source VARCHAR,
    basket VARCHAR,
    item VARCHAR,
    label VARCHAR,
    customer VARCHAR,
    occurred_at TIMESTAMP,
    quantity DOUBLE,
    amount DECIMAL(18, 6)
);
