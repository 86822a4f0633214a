-- One row per line of a basket, after its source's `where` and `exclude_items`.
CREATE TABLE transactions (
    source VARCHAR,
    basket VARCHAR,  -- The order, invoice or receipt.
    item VARCHAR,
    label VARCHAR,
    customer VARCHAR,  -- Who bought it. Null for a guest.
    occurred_at TIMESTAMP,  -- When, in UTC.
    quantity DOUBLE,  -- How many. Zero or less is no purchase, such as a return.
    amount DECIMAL(18, 6)  -- The line's total.
);
