-- What else a basket of codes or labels is likely to want: one row per item, by the surest rule that
-- applies.
CREATE MACRO recommend(basket) AS TABLE
WITH held AS (
    SELECT step, list(DISTINCT item) AS held_items
    FROM item_labels, (SELECT unnest(internal.as_list(basket)) AS typed)
    WHERE internal.is_meant(item, label, typed)
    GROUP BY step
),

applying AS (
    SELECT rules.*, unnest(list_filter(consequent, lambda offer: NOT list_contains(held_items, offer::VARCHAR))) AS item
    FROM rules
    -- A join on the first item spares most rules the comparison of lists.
    JOIN (SELECT *, unnest(held_items) AS first_item FROM held) AS held
        ON held.step = rules.step AND first_item = antecedent[1]::VARCHAR
    WHERE lift > 1 AND list_has_all(held_items, antecedent::VARCHAR[])
)

SELECT applying.step, group_key, applying.item, label, confidence, lift, support_count, antecedent, antecedent_text
FROM applying
LEFT JOIN item_labels ON item_labels.step = applying.step AND item_labels.item = applying.item::VARCHAR
QUALIFY row_number() OVER (
    PARTITION BY applying.step, group_key, applying.item ORDER BY confidence DESC, support_count DESC, antecedent
) = 1
ORDER BY confidence DESC, lift DESC, applying.item, applying.step, group_key;
