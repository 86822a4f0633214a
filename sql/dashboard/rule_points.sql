-- The best rule of each spot on a chart of support against confidence, so that a million draw quickly.
WITH spots AS (
    SELECT arg_min(
        {
            antecedent: antecedent, consequent: consequent, support: support, confidence: confidence,
            adjusted_lift: adjusted_lift, is_best: rank IS NOT NULL
        },
        coalesce(rank, 1e9 - lift)
    ) AS best
    FROM ({{ chosen }})
    GROUP BY floor(log10(support) * {{ fineness }}), floor(confidence * {{ fineness }})
)

SELECT best.* FROM spots ORDER BY best.adjusted_lift, best.support, best.confidence
