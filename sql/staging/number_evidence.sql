-- What a file's numbers say about its decimal mark.
WITH spellings AS (
    SELECT DISTINCT unnest([{{ numbers }}]::VARCHAR[]) AS text FROM ({{ rows }})
),

readings AS (
    SELECT
        text,
        fits_point(bare_number(text)) AS point,
        fits_comma(bare_number(text)) AS comma
    FROM spellings
    WHERE regexp_matches(text, '\d') AND regexp_matches(bare_number(text), '[.,]')
)

SELECT
    count(*) FILTER (point AND NOT comma) AS point,
    count(*) FILTER (comma AND NOT point) AS comma,
    min(text) FILTER (point AND comma) AS ambiguous_example,
    min(text) FILTER (point AND comma AND contains(text, ',')) AS ambiguous_comma_example
FROM readings
