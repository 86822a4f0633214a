-- One row: how many rules there are, in how many baskets, and how many beat chance.
SELECT count(*) AS rules, count(rank) AS best, max(basket_count) AS baskets
FROM ({{ chosen }})
