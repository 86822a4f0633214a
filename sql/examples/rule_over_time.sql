-- Is this rule getting stronger or weaker?
SELECT version, day, support_count, confidence, adjusted_lift
FROM rule_trend('frosting', 'layer cake mix')
