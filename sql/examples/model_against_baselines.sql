-- Does the churn model beat the simple ways of guessing, on rows that it never saw?
SELECT model, is_baseline, value AS roc_auc
FROM model_metrics
WHERE step = 'churn' AND split = 'test' AND metric = 'roc_auc'
ORDER BY roc_auc DESC
