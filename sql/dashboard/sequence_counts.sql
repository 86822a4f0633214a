-- One row: how many sequences there are, among how many entities, and how many beat chance.
SELECT count(*) AS sequences, count(rank) AS best, round(max(support_count / support))::BIGINT AS entities
FROM ({{ chosen }})
