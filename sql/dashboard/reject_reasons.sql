-- One row per reason for which rows were rejected, commonest first.
SELECT reason, count(*) AS rejected, count(DISTINCT file) AS files
FROM {{ rejects }}
GROUP BY reason
ORDER BY rejected DESC, reason
