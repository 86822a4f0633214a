-- Did the last run go well, and where did its time go?
SELECT step, state, seconds, message
FROM runs
WHERE run = (SELECT max(run) FROM runs)
ORDER BY state = 'failed' DESC, seconds DESC
