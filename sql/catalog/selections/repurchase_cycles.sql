-- One row per item that is bought again: by what share of its buyers, and how soon.
SELECT
    step,
    version,
    group_key,
    pattern[1][1] AS item,
    -- The text is the label, an arrow between two spaces, and the label again.
    left(pattern_text, (length(pattern_text) - 3) // 2) AS label,
    support_count,
    confidence,
    wait_q1,
    wait_median,
    wait_q3,
    lift
FROM {{ schema }}sequences
WHERE is_repurchase AND length = 2
ORDER BY step, version, group_key, support_count DESC, item
