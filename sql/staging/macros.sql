-- These run on every cell, so each tries the usual case first. Only CASE spares the rest the work.
CREATE OR REPLACE MACRO starts_plainly(text) AS text BETWEEN '!' AND '~';

CREATE OR REPLACE MACRO starts_with_digit(text) AS text >= '0' AND text < ':';

CREATE OR REPLACE MACRO tidy(text) AS CASE
    WHEN starts_plainly(text) AND NOT ends_with(text, ' ') AND NOT ends_with(text, chr(160)) THEN text
    ELSE nullif(trim(text, ' ' || chr(9) || chr(160) || chr(12288)), '')
END;

CREATE OR REPLACE MACRO is_blank(text) AS
    CASE WHEN starts_plainly(text) THEN false ELSE tidy(text) IS NULL END;

CREATE OR REPLACE MACRO whole_id(text) AS CASE
    WHEN suffix(text, '.0') AND starts_with_digit(text) THEN text[:-3]
    ELSE regexp_replace(tidy(text), '^(-?\d+)[.,]0+$', '\1')
END;

-- How tools write a missing value. Only numbers and customers are read with this, never items.
CREATE OR REPLACE MACRO is_missing(text) AS
    lower(trim(text)) IN ('', 'na', 'n/a', '#n/a', 'null', 'nan', 'none', '\n', '-', '–', '?');

-- Those of them that are nobody's name.
CREATE OR REPLACE MACRO is_null_word(text) AS trim(text) IN ('NULL', 'null', '\N', 'N/A', '#N/A', 'NaN', 'nan');

CREATE OR REPLACE MACRO is_total(text) AS CASE WHEN starts_with_digit(text) THEN false ELSE regexp_full_match(
    lower(text),
    '\s*((grand |sub-?)?totals?|totale?s?|totaal|sum|summe|gesamt(summe)?|somme)( g[eé]n[eé]rale?)?\s*:?\s*([\d(].*)?'
) END;

CREATE OR REPLACE MACRO spelling_of(item) AS CASE
    WHEN strlen(item) = length(item) AND ascii(item) > 32 AND ascii(item[-1]) > 32 THEN item
    ELSE nfc_normalize(regexp_replace(replace(item, chr(160), ' '), '^[\s\pZ\x{200B}\x{FEFF}]+|[\s\pZ\x{200B}\x{FEFF}]+$', '', 'g'))
END;

-- Items with one key are one item.
CREATE OR REPLACE MACRO item_key(item, case_sensitive) AS CASE
    WHEN case_sensitive THEN spelling_of(item)
    ELSE replace(lower(upper(spelling_of(item))), 'ß', 'ss')
END;

-- "(1 234,50 €)" as "-1234,50": without currency and grouping spaces, and with the sign in front.
CREATE OR REPLACE MACRO bare_number(text) AS regexp_replace(
    regexp_replace(
        regexp_replace(regexp_replace(text, '[−–]', '-'), '(\d)[.,]-+', '\1'),
        '[A-Z]{1,2}\$|\p{Sc}|[\s\pZ''’]|\b(EUR|USD|GBP|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|JPY|CNY|INR|BRL|MXN|ZAR|Kč|kr\.?|Rs\.?|Fr\.)|zł|円|元|^R\b',
        '',
        'g'
    ),
    '^\(([^-]+)\)$|^([^-]+)-$',
    '-\1\2'
);

-- The usual number, such as -12.5, which needs none of the patterns below.
CREATE OR REPLACE MACRO is_plain_number(text) AS regexp_full_match(text, '-?(0|[1-9]\d{0,14})(\.\d+)?');

CREATE OR REPLACE MACRO fits_point(bare) AS
    regexp_full_match(bare, '[-+]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?([eE][-+]?\d+)?');

CREATE OR REPLACE MACRO fits_comma(bare) AS
    regexp_full_match(bare, '[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?');

CREATE OR REPLACE MACRO point_number(text) AS CASE
    WHEN try_cast(text AS DOUBLE) IS NOT NULL THEN try_cast(text AS DOUBLE)
    WHEN fits_point(bare_number(text)) THEN try_cast(replace(bare_number(text), ',', '') AS DOUBLE)
END;

CREATE OR REPLACE MACRO comma_number(text) AS CASE
    WHEN regexp_full_match(text, '-?\d+(,\d+)?') THEN try_cast(replace(text, ',', '.') AS DOUBLE)
    WHEN fits_comma(bare_number(text))
        THEN try_cast(replace(replace(bare_number(text), '.', ''), ',', '.') AS DOUBLE)
END;

-- ISO 8601 without a zone, which needs no interpreting.
CREATE OR REPLACE MACRO plain_time(text) AS CASE
    WHEN text LIKE '____-__-__ __:__:__'
        OR regexp_full_match(text, '\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?')
        THEN try_cast(text AS TIMESTAMP)
END;

CREATE OR REPLACE MACRO in_utc(clock, zone) AS
    CASE WHEN zone = 'UTC' THEN clock ELSE timezone('UTC', timezone(zone, clock)) END;
