-- The rows of a staged file that cannot be used. Only what follows the last good row is a footer.
SELECT line, reason, left(raw, 2000) AS raw
FROM {{ lines }}
WHERE fate = 'rejected' OR (fate = 'footer' AND (line < $last_line OR $last_line = 0))
ORDER BY line
