-- What does someone who bought this buy on a later day, and how soon?
SELECT label, confidence, wait_median AS days
FROM next_items(['frosting'])
LIMIT 5
