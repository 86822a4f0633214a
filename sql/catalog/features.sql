-- One row per customer of a features step or, with `label`, per cut-off and active customer.
CREATE TABLE features (
    entity VARCHAR,  -- The customer.
    as_of TIMESTAMP,  -- The time at which the features hold, in UTC.
    recency_days DOUBLE,  -- Days since the last purchase.
    frequency BIGINT,  -- Baskets with a purchase.
    monetary DOUBLE,  -- Spend, net of returns.
    tenure_days DOUBLE,  -- Days since the first purchase.
    basket_size DOUBLE,  -- Distinct items in a mean basket.
    baskets_28d BIGINT,  -- Baskets in the last 4 weeks.
    baskets_84d BIGINT,  -- Baskets in the last 12 weeks.
    spend_28d DOUBLE,  -- Spend in the last 4 weeks.
    spend_84d DOUBLE,  -- Spend in the last 12 weeks.
    churn BOOLEAN,  -- Whether the customer bought nothing in the period after the cut-off.
    "share_*" DOUBLE  -- This category's share of the customer's spend or, without money, of their lines.
);
