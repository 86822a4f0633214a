-- What a staged file holds.
WITH usable AS (
    SELECT
        count({{ counted }}) AS rows_usable,
        coalesce(max(line), 0) AS last_line,
        min({{ owner }}) AS first_id,
        max({{ owner }}) AS last_id,
        min(occurred_at) AS first_time,
        max(occurred_at) AS last_time
    FROM {{ lines }}
    WHERE fate IS NULL
),

others AS (
    SELECT
        count(*) FILTER (fate = 'surprise') AS surprises,
        count(*) FILTER (fate IN ('rejected', 'footer')) AS unusable,
        count(*) FILTER (fate = 'empty') AS empty_rows,
        count(*) FILTER (fate = 'header') AS repeated_headers,
        count(*) FILTER (fate = 'total') AS totals
    FROM {{ lines }}
    WHERE fate IS NOT NULL
)

FROM usable, others
