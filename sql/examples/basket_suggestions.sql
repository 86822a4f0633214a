-- What should we offer with this basket?
SELECT label, confidence, antecedent_text AS because_of
FROM recommend(['frosting', 'bananas'])
LIMIT 5
