-- One row per text column of a table, with the narrowest type that loses nothing of any value.
-- Leading zeros and very long digit strings mark ids. So does a plus sign, as in a phone number,
-- unless the column also has a negative number or a short one with decimals. PERCENT is a DOUBLE
-- that is yet to be divided.
WITH cells AS (
    SELECT name, rtrim(trim(text), '% ') AS text, suffix(trim(text), '%') AS is_percent
    FROM (
        -- All plain numbers say the same, but for whether they have a minus or a point.
        SELECT DISTINCT
            name,
            CASE
                WHEN NOT is_plain_number(text) OR list_contains($with_commas::VARCHAR[], name) THEN text
                ELSE if(prefix(text, '-'), '-', '') || if(contains(text, '.'), '0.5', '0')
            END AS text
        FROM (UNPIVOT (SELECT {{ columns }} FROM table_rows) ON COLUMNS(*) INTO NAME name VALUE text)
    )
    WHERE NOT is_missing(text)
)

SELECT
    name,
    CASE
        WHEN bool_and(regexp_matches(text, '^(\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ]+(\d\d?|\pL{3,}\.?)[-/. ](\d\d|\d{4})\b|\pL{3,}\.? \d\d?,? \d{4})')) THEN 'TIMESTAMP'
        WHEN bool_or(regexp_matches(text, '^[-+]?0\d|^\d{16,}$|^\d+[eE]\d+$|_') OR NOT isfinite(coalesce(if(list_contains($with_commas::VARCHAR[], name), comma_number(text), point_number(text)), 'nan'))) THEN 'VARCHAR'
        WHEN bool_or(text LIKE '+%') AND NOT bool_or(regexp_matches(text, '^[-−]|^\+\d+[.,]\d{1,6}$')) THEN 'VARCHAR'
        WHEN bool_or(is_percent) THEN 'PERCENT'
        WHEN bool_and(regexp_full_match(text, '[-+]?\d{1,15}')) THEN 'BIGINT'
        ELSE 'DOUBLE'
    END AS type
FROM cells
GROUP BY name
