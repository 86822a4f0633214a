-- What a staged file holds.
SELECT
    count({{ counted }}) FILTER (fate IS NULL) AS rows_usable,
    count(*) FILTER (fate IN ('rejected', 'footer', 'surprise')) AS doubts,
    count(*) FILTER (fate = 'empty') AS empty_rows,
    count(*) FILTER (fate = 'header') AS repeated_headers,
    count(*) FILTER (fate = 'total') AS totals,
    coalesce(max(line) FILTER (fate IS NULL), 0) AS last_line,
    min({{ owner }}) FILTER (fate IS NULL) AS first_id,
    max({{ owner }}) FILTER (fate IS NULL) AS last_id,
    min(occurred_at) FILTER (fate IS NULL) AS first_time,
    max(occurred_at) FILTER (fate IS NULL) AS last_time
FROM {{ lines }}
