-- One row per spelling of a time that is not plain ISO 8601, with what it means if the day, the
-- month or the year comes first. All are in UTC, and null where that reading is impossible.
CREATE OR REPLACE TEMP TABLE times AS
WITH endings AS (
    SELECT text, regexp_extract(text, '[ T](?:[01]?\d|2[0-3])(:[0-5]\d(?::[0-5]\d)?(?: ?[A-Z]{1,4}| ?[-+]\d\d:?\d\d)?)$', 1) AS ending
    FROM (SELECT DISTINCT time_text AS text FROM ({{ rows }}))
    WHERE NOT is_blank(text) AND plain_time(text) IS NULL
),

-- The patterns below are slow, so they see only whole hours, of which there are few.
split AS (
    SELECT
        text AS written,
        CASE WHEN ending = '' THEN text ELSE text[:-length(ending) - 1] || ':00' || ltrim(ending, ':0123456789') END AS text,
        60 * ('0' || ending[2:3])::INTEGER + if(ending[4] = ':', ending[5:6], '0')::INTEGER AS past  -- seconds
    FROM endings
),

spellings AS (SELECT DISTINCT text FROM split),

-- Without weekdays, ordinal endings, commas and filler words.
trimmed AS (
    SELECT
        text,
        trim(regexp_replace(
            regexp_replace(
                regexp_replace(lower(trim(text)), '(\d)(st|nd|rd|th)\b', '\1', 'g'),
                '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|\b(at|of|uhr)\b|,\s|,\B|[\s\pZ]',
                ' ',
                'g'
            ),
            ' +', ' ', 'g'
        )) AS words
    FROM spellings
),

-- "jan 5 10:00:00 utc 2026", "10:00 5.1.2026", "20260105t1000" and "05jan2026" take the usual form.
reordered AS (
    SELECT
        text,
        words
            .regexp_replace('^([a-z]+ \d+) (\d+:.*) (\d{4})$', '\1 \3 \2')
            .regexp_replace('^(\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?) (.+)$', '\2 \1')
            .regexp_replace('^(\d{1,2})(\pL{3})(\d{4}|\d\d)\b', '\1 \2 \3')
            .regexp_replace('^((?:19|20)\d{6})t?(\d{4}|\d{6})($|[-+z.])', '\1 \2\3')
            .regexp_replace('^([12]\d\d\d)(\d\d)(\d\d)($|[t ])', '\1-\2-\3\4')
            .regexp_replace('^(\S+[-/.]\d+) (\d{1,2})(\d\d)(\d\d)($|[-+z.])', '\1 \2:\3:\4\5')
            .regexp_replace('^(\S+[-/.]\d+) (\d\d)(\d\d)($|[-+z])', '\1 \2:\3\4') AS words
    FROM trimmed
),

fields AS (
    SELECT
        text,
        unnest(regexp_extract(
            words,
            '^(\d{1,4}|\pL{3,})[-/. 年]{1,2}(\d{1,2}|\pL{3,})[-/. ,月]{1,2}(\d{4}|\d{1,2})[.日]?'
            || '(?:[t :]|(?: - ))?(?:\b|t)(?:(\d{1,2})(?:[:.h](\d\d))?(?:[:.](\d\d(?:[.,]\d+)?))?)?'
            || ' ?(?:([ap])\.? ?m\b\.?)? ?(?:(?:utc|gmt)?([-+])(\d{1,2}):?(\d\d)?(?: ?[(\[].*| [a-z]+)?|([a-z_/]+))?$',
            ['first', 'second', 'third', 'hour', 'minute', 'seconds', 'half', 'sign', 'ahead_hours', 'ahead_minutes', 'zone']
        )),
        try_cast(replace(text, ',', '.') AS DOUBLE) AS number,
        regexp_extract(words, '^(\d{5}) (0(?:[.,]\d+)?|\d{1,2}:\d\d(?::\d\d)?)$', ['day', 'time']) AS serial
    FROM reordered
),

months (number, names) AS (
    VALUES
        (1, 'jan|january|januar|janv|janvier|ene|enero|gen|gennaio|januari'),
        (2, 'feb|february|februar|févr|février|febrero|febbraio|februari'),
        (3, 'mar|march|mär|mrz|märz|mars|marzo|mrt|maart'),
        (4, 'apr|april|avr|avril|abr|abril|aprile'),
        (5, 'may|mai|mayo|mag|maggio|mei'),
        (6, 'jun|june|juni|juin|junio|giu|giugno'),
        (7, 'jul|july|juli|juil|juillet|julio|lug|luglio'),
        (8, 'aug|august|août|ago|agosto|augustus'),
        (9, 'sep|sept|september|septembre|septiembre|set|settembre'),
        (10, 'oct|october|okt|oktober|octobre|octubre|ott|ottobre'),
        (11, 'nov|november|novembre|noviembre'),
        (12, 'dec|december|dez|dezember|déc|décembre|dic|diciembre|dicembre')
),

month_names AS (SELECT number::VARCHAR AS month, unnest(string_split(names, '|')) AS name FROM months),

-- An abbreviation is a fixed offset. Those with several meanings, such as IST, are left out.
abbreviations (zone, minutes) AS (
    VALUES
        ('z', 0), ('utc', 0), ('gmt', 0), ('wet', 0), ('bst', 60), ('west', 60), ('cet', 60),
        ('cest', 120), ('eet', 120), ('eest', 180), ('jst', 540), ('aest', 600), ('aedt', 660),
        ('est', -300), ('edt', -240), ('cst', -360), ('cdt', -300), ('mst', -420), ('mdt', -360),
        ('pst', -480), ('pdt', -420)
),

zone_names AS (SELECT unnest($zones::VARCHAR[]) AS name),

parts AS (
    SELECT
        text,
        number,
        serial,
        CASE
            WHEN length(first) = 4 AND leading_month.month IS NULL THEN first
            WHEN length(third) = 4 THEN third
            WHEN length(third) = 2 THEN (CASE WHEN third < '69' THEN '20' ELSE '19' END) || third
        END AS year,
        CASE
            WHEN leading_month.month IS NOT NULL THEN [leading_month.month || '-' || second]
            WHEN length(first) = 4 THEN [coalesce(middle_month.month, second) || '-' || third]
            WHEN middle_month.month IS NOT NULL THEN [middle_month.month || '-' || first]
            ELSE [second || '-' || first, first || '-' || second]
        END AS month_and_day,
        regexp_full_match(first || third, '\d{4}') AND length(first) = 2 AND middle_month.month IS NULL AS is_short,
        '20' || first || '-' || second || '-' || third AS short_date,
        CASE
            WHEN hour = '' THEN '0'
            WHEN hour = '0' AND contains(text, ' 0.') THEN NULL  -- a fraction of a day, or minutes?
            WHEN half = '' THEN hour
            WHEN hour::INTEGER <= 12 THEN (hour::INTEGER % 12 + 12 * (half = 'p')::INTEGER)::VARCHAR
            WHEN half = 'p' THEN hour
        END
        || ':' || lpad(minute, 2, '0') || ':' || coalesce(nullif(replace(seconds, ',', '.'), ''), '00') AS clock,
        CASE
            WHEN sign <> '' THEN (sign || '1')::INTEGER * (60 * ahead_hours::INTEGER + ('0' || ahead_minutes)::INTEGER)
            ELSE abbreviations.minutes
        END AS minutes_ahead,
        CASE WHEN fields.zone = '' THEN {{ zone }} ELSE zone_names.name END AS zone
    FROM fields
    LEFT JOIN month_names AS leading_month ON first = leading_month.name
    LEFT JOIN month_names AS middle_month ON second = middle_month.name
    LEFT JOIN abbreviations USING (zone)
    LEFT JOIN zone_names ON fields.zone = lower(zone_names.name)
),

clocks AS (
    SELECT
        *,
        try_cast(year || '-' || month_and_day[1] || ' ' || clock AS TIMESTAMP) AS if_day_first,
        try_cast(year || '-' || month_and_day[-1] || ' ' || clock AS TIMESTAMP) AS if_month_first,
        CASE WHEN is_short THEN try_cast(short_date || ' ' || clock AS TIMESTAMP) ELSE if_month_first END AS if_year_first,
        coalesce(
            number,
            try_cast(serial.day AS DOUBLE) + coalesce(
                epoch(try_cast(serial.time AS TIME)) / 86400, try_cast(replace(serial.time, ',', '.') AS DOUBLE)
            )
        ) AS count
    FROM parts
),

whole_clocks AS (
    SELECT
        * REPLACE (
            if_day_first + to_seconds(past) AS if_day_first,
            if_month_first + to_seconds(past) AS if_month_first,
            if_year_first + to_seconds(past) AS if_year_first,
            count + past / 86400 AS count
        )
    FROM clocks
    JOIN split USING (text)
),

-- Excel counts days since 1899-12-30; Unix counts seconds, or thousandths or millionths of them. Only 1970 to 2100 are believed.
counted AS (
    SELECT
        *,
        CASE
            WHEN count BETWEEN 25569 AND 73051
                THEN in_utc(TIMESTAMP '1899-12-30' + to_seconds(round(count * 86400)), {{ zone }})
            WHEN count BETWEEN 3e8 AND 4.1e9 THEN make_timestamp((count * 1e6)::BIGINT)
            WHEN count BETWEEN 3e11 AND 4.1e12 THEN make_timestamp((count * 1e3)::BIGINT)
            WHEN count BETWEEN 3e14 AND 4.1e15 THEN make_timestamp(count::BIGINT)
        END AS if_counted
    FROM whole_clocks
)

SELECT
    written AS text,
    coalesce(if_day_first - to_minutes(minutes_ahead), in_utc(if_day_first, zone), if_counted) AS day_first,
    coalesce(if_month_first - to_minutes(minutes_ahead), in_utc(if_month_first, zone), if_counted) AS month_first,
    coalesce(if_year_first - to_minutes(minutes_ahead), in_utc(if_year_first, zone), if_counted) AS year_first,
    is_short,
    number IS NOT NULL AS is_number
FROM counted
