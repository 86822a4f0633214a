-- The rows of a staged file that cannot be used. A footer is a few rows after the last good one.
WITH has_footer AS (SELECT count(*) <= 4 FROM {{ lines }} WHERE fate = 'footer' AND line > $last_line)

SELECT line, reason, left(raw, 2000) AS raw
FROM {{ lines }}
WHERE fate = 'rejected' OR (fate = 'footer' AND (line < $last_line OR $last_line = 0 OR NOT (FROM has_footer)))
ORDER BY line
