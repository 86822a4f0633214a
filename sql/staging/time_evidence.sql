-- What the spellings in `times` say about how to read them.
SELECT
    count(*) AS spellings,
    count(*) FILTER (day_first IS NOT NULL AND month_first IS NULL) AS day_first,
    count(*) FILTER (day_first IS NULL AND month_first IS NOT NULL) AS month_first,
    min(text) FILTER (day_first IS NOT NULL AND month_first IS NULL) AS day_first_example,
    min(text) FILTER (day_first IS NULL AND month_first IS NOT NULL) AS month_first_example,
    min(text) FILTER (day_first <> month_first) AS ambiguous_example,
    count(*) FILTER (is_number AND day_first IS NULL) AS positions,
    count(*) FILTER (is_number) AS numbers
FROM times
