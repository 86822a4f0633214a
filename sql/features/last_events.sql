-- One row per row of `wanted` and each of its entity's last events before `as_of`, if it has one.
-- `back` counts from 0 for the latest. `wait` is the time until the next event, or until `as_of`,
-- and `age` the time until `as_of`, or else until the latest event.
WITH events AS (
    SELECT DISTINCT entity, {{ time }} AS time, item FROM ({{ events }})
    WHERE entity IN (SELECT entity FROM wanted)
),

latest AS (
    SELECT place, until, max((time, item), $length) AS events
    FROM wanted
    JOIN events ON events.entity = wanted.entity AND time < coalesce(until, 'infinity'::DOUBLE)
    GROUP BY ALL
),

steps AS (
    SELECT place, until, unnest(events) AS event, generate_subscripts(events, 1) - 1 AS back FROM latest
)

SELECT
    place,
    back,
    event[2] AS item,
    coalesce(lag(event[1]) OVER (PARTITION BY place ORDER BY back), until, event[1]) - event[1] AS wait,
    coalesce(until, max(event[1]) OVER (PARTITION BY place)) - event[1] AS age
FROM steps
