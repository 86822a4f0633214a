-- After how many days should we remind buyers to buy a product again?
SELECT label, support_count AS repeat_buyers, confidence AS share_who_repeat, wait_median AS days
FROM repurchase_cycles
ORDER BY share_who_repeat DESC, label
LIMIT 20
