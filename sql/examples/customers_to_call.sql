-- Which customers are worth a call, because they spend much and are likely to leave?
SELECT entity AS customer, score AS risk, revenue_at_risk, recency_days, reasons
FROM predictions
JOIN steps.customers USING (entity)
WHERE step = 'at_risk'
ORDER BY revenue_at_risk DESC, risk DESC, customer
LIMIT 50
