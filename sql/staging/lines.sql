-- One row per row of a file, typed. `fate` is null for a row that can be used, and otherwise says
-- what the row is; see lodeflow/ingest/casting.py for the fragments.
WITH typed AS (
    SELECT cells.*, {{ roles }}
    FROM (SELECT *, {{ time_text }} AS time_text FROM cells) AS cells
    {{ join_times }}
),

judged AS (
    SELECT *, CASE WHEN problem IS NOT NULL THEN problem {{ reasons }} END AS reason
    FROM typed
),

classified AS (
    SELECT
        *,
        CASE
            WHEN reason IS NULL AND NOT coalesce({{ may_be_no_row }}, false)
                THEN CASE WHEN {{ is_surprise }} THEN 'surprise' END
            WHEN problem IS NULL AND trim(concat({{ texts }})) = '' THEN 'empty'
            WHEN {{ is_header }} THEN 'header'
            WHEN {{ is_total }} THEN 'total'
            WHEN {{ is_footer }} THEN 'footer'
            WHEN {{ is_surprise }} THEN 'surprise'
            ELSE 'rejected'
        END AS fate
    FROM judged
)

SELECT
    line,
    fate,
    reason,
    CASE WHEN fate IS NOT NULL THEN concat_ws(',', {{ texts }}) END AS raw,
    {{ kept }}
FROM classified
