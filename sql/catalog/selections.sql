-- The significant, non-redundant rules, strongest evidence first.
CREATE VIEW {{ schema }}best_rules AS
SELECT * FROM {{ schema }}rules WHERE rank IS NOT NULL ORDER BY step, version, group_key, rank;

-- The sequences that beat chance and repeat no item, strongest evidence first.
CREATE VIEW {{ schema }}best_sequences AS
SELECT * FROM {{ schema }}sequences WHERE rank IS NOT NULL ORDER BY step, version, group_key, rank;

-- One row per item that is bought again: by what share of its buyers, and how soon.
CREATE VIEW {{ schema }}repurchase_cycles AS
SELECT step, version, group_key, pattern[1][1] AS item, support_count, confidence, wait_q1, wait_median, wait_q3, lift
FROM {{ schema }}sequences
WHERE is_repurchase AND length = 2
ORDER BY step, version, group_key, support_count DESC, item;
