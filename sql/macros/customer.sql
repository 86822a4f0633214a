-- Everything about one customer, a fact per row: purchases, favourite items, events, features, segments
-- and predictions.
CREATE MACRO customer(id) AS TABLE
WITH lines AS (
    SELECT source, basket, item, label, occurred_at, amount, {{ is_purchase }} AS is_purchase
    FROM transactions
    WHERE customer = id::VARCHAR
),

purchases AS (
    SELECT
        source,
        [
            ['baskets', (count(DISTINCT basket) FILTER (is_purchase))::VARCHAR],
            ['spend', sum(amount)::DOUBLE::VARCHAR],
            ['first purchase', (min(occurred_at) FILTER (is_purchase))::VARCHAR],
            ['last purchase', (max(occurred_at) FILTER (is_purchase))::VARCHAR]
        ] AS pairs
    FROM lines
    GROUP BY source
),

favourites AS (
    SELECT source, list(['baskets with ' || label, baskets::VARCHAR] ORDER BY baskets DESC, label)[1:5] AS pairs
    FROM (SELECT source, label, count(DISTINCT basket) AS baskets FROM lines WHERE is_purchase GROUP BY ALL)
    GROUP BY source
),

activity AS (
    SELECT source, [['events', count(*)::VARCHAR], ['last event', max(occurred_at)::VARCHAR]] AS pairs
    FROM events
    WHERE entity = id::VARCHAR
    GROUP BY source
),

memberships AS (
    SELECT step, [['segment', segment::VARCHAR], ['name', name]] AS pairs
    FROM segments
    WHERE entity = id::VARCHAR
),

scores AS (
    SELECT
        step,
        [
            ['prediction', prediction],
            ['score', round(score, 4)::VARCHAR],
            ['revenue at risk', round(revenue_at_risk, 2)::VARCHAR],
            ['reasons', reasons]
        ] AS pairs
    FROM predictions
    WHERE entity = id::VARCHAR
),

topics AS (
    SELECT 1 AS place, 'purchases' AS topic, source AS step, pairs FROM purchases
    UNION ALL SELECT 2, 'favourites', * FROM favourites
    UNION ALL SELECT 3, 'events', * FROM activity
    UNION ALL SELECT 4, 'segment', * FROM memberships
    UNION ALL SELECT 5, 'prediction', * FROM scores
    UNION ALL SELECT 6, 'features', step, pairs FROM internal.customer_features WHERE entity = id::VARCHAR
)

SELECT topic, step, pair[1] AS fact, pair[2] AS value
FROM (SELECT place, topic, step, unnest(pairs) AS pair, generate_subscripts(pairs, 1) AS line FROM topics)
WHERE pair[2] IS NOT NULL
ORDER BY place, step, line;
