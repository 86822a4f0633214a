-- What do we know about this customer?
FROM customer('1')
