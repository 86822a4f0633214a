-- One rule over all kept versions, oldest data first. Each side is an item or a list of items, by code or
-- label. The measures are null where the rule was not strong.
CREATE MACRO rule_trend(left_side, right_side) AS TABLE
WITH typed AS (
    SELECT unnest(internal.as_list(left_side)) AS typed, true AS is_left
    UNION ALL
    SELECT unnest(internal.as_list(right_side)), false
),

meant AS (
    SELECT step, version, list(DISTINCT item) FILTER (is_left) AS lefts, list(item) FILTER (NOT is_left) AS rights
    FROM history.item_labels, typed
    WHERE internal.is_meant(item, label, typed.typed)
    GROUP BY step, version
),

found AS (
    SELECT step, version, group_key, antecedent, consequent, antecedent_text, consequent_text,
        support_count, support, confidence, lift, adjusted_lift, rank
    FROM history.rules
    JOIN (SELECT *, unnest(lefts) AS first_item FROM meant) USING (step, version)
    WHERE antecedent[1] = first_item
        AND len(antecedent) = len(internal.as_list(left_side)) AND list_has_all(lefts, antecedent)
        AND len(consequent) = len(internal.as_list(right_side)) AND list_has_all(rights, consequent)
),

followed AS (
    SELECT step, group_key, antecedent, consequent,
        arg_max(antecedent_text, version) AS antecedent_text, arg_max(consequent_text, version) AS consequent_text
    FROM found
    GROUP BY step, group_key, antecedent, consequent
)

SELECT
    followed.step,
    versions.version,
    coalesce(as_of, created_at::DATE) AS day,
    followed.group_key,
    followed.antecedent_text,
    followed.consequent_text,
    support_count,
    support,
    confidence,
    lift,
    adjusted_lift,
    rank
FROM followed
JOIN versions ON versions.step = followed.step
LEFT JOIN found ON found.step = followed.step
    AND found.version = versions.version
    AND found.group_key IS NOT DISTINCT FROM followed.group_key
    AND found.antecedent = followed.antecedent
    AND found.consequent = followed.consequent
ORDER BY followed.step, followed.group_key, followed.antecedent, followed.consequent, day, versions.version;
