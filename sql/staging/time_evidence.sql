-- What the spellings in `times` say about how to read them.
SELECT
    count(*) AS spellings,
    count(*) FILTER (day_first IS NOT NULL AND month_first IS NULL) AS day_first,
    count(*) FILTER (day_first IS NULL AND month_first IS NOT NULL) AS month_first,
    min(text) FILTER (day_first IS NOT NULL AND month_first IS NULL) AS day_first_example,
    min(text) FILTER (day_first IS NULL AND month_first IS NOT NULL) AS month_first_example,
    min(text) FILTER (day_first <> month_first) AS ambiguous_example,
    count(*) FILTER (is_number AND day_first IS NULL) AS positions,
    count(*) FILTER (is_number) AS numbers,
    min(text) FILTER (is_short) AS short_example,
    -- 24/01/15 also reads with the day first, but then a few weeks spread over decades.
    bool_and(year_first NOTNULL) FILTER (is_short)
    AND epoch(max(coalesce(day_first, month_first)) FILTER (is_short) - min(coalesce(day_first, month_first)) FILTER (is_short))
        > 2 * epoch(max(year_first) FILTER (is_short) - min(year_first) FILTER (is_short)) + epoch(INTERVAL 2 YEAR)
        AS may_have_year_first
FROM times
