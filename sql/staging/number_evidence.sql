-- One row per column whose numbers have marks, with what they say about its decimal mark.
WITH spellings AS (
    SELECT DISTINCT place, rtrim(text, '% ') AS text
    FROM (SELECT DISTINCT unnest({{ places }}) AS place, unnest([{{ texts }}]::VARCHAR[]) AS text FROM ({{ rows }}))
),

readings AS (
    SELECT place, text, fits_point(bare) AS point, fits_comma(bare) AS comma
    FROM (SELECT *, CASE WHEN is_plain_number(text) THEN text ELSE bare_number(text) END AS bare FROM spellings)
    WHERE regexp_matches(text, '\d') AND regexp_matches(bare, '[.,]')
)

SELECT
    place,
    count(*) FILTER (point AND NOT comma) AS points,
    count(*) FILTER (comma AND NOT point) AS commas,
    min(text) FILTER (point AND comma AND contains(text, '.')) AS doubtful_point,
    min(text) FILTER (point AND comma AND contains(text, ',')) AS doubtful_comma
FROM readings
GROUP BY place
ORDER BY place
