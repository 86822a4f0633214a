-- Whether a history has a pattern's elements in order. Each element keeps the places that hold it
-- after the first place of the element before.
CREATE MACRO internal.has_in_order(elements, pattern) AS len(list_reduce(
    list_transform(
        pattern,
        lambda wanted: list_filter(range(1, len(elements) + 1), lambda place: list_has_all(elements[place], wanted))
    ),
    lambda earlier, later: list_filter(later, lambda candidate: candidate > earlier[1])
)) > 0;

-- What is likely to follow a history, which is a list of items or of lists of items: one row per item,
-- by the surest rule that it has begun and not finished. It has no times, so gaps are not checked.
CREATE MACRO next_items(history) AS TABLE
WITH given AS (
    SELECT unnest(parts) AS part, generate_subscripts(parts, 1) AS place
    FROM (SELECT from_json(to_json(history), '["JSON"]') AS parts)
),

understood AS (
    SELECT step, place, list(item) AS element
    FROM item_labels, (SELECT place, unnest(internal.as_list(part)) AS typed FROM given)
    WHERE internal.is_meant(item, label, typed)
    GROUP BY step, place
),

applying AS (
    SELECT sequence_rules.*, unnest(consequent) AS item
    FROM sequence_rules
    JOIN (SELECT step, list(element ORDER BY place) AS elements FROM understood GROUP BY step) USING (step)
    -- A join on the first item spares most rules the comparison of lists.
    JOIN (SELECT DISTINCT step, unnest(element) AS first_item FROM understood) AS begun
        ON begun.step = sequence_rules.step AND first_item = antecedent[1][1]::VARCHAR
    WHERE internal.has_in_order(elements, antecedent::VARCHAR[][])
        AND NOT internal.has_in_order(elements, list_append(antecedent::VARCHAR[][], consequent::VARCHAR[]))
)

SELECT applying.step, group_key, applying.item, label, confidence, wait_median, support_count, antecedent, antecedent_text
FROM applying
LEFT JOIN item_labels ON item_labels.step = applying.step AND item_labels.item = applying.item::VARCHAR
QUALIFY row_number() OVER (
    PARTITION BY applying.step, group_key, applying.item ORDER BY confidence DESC, support_count DESC, antecedent
) = 1
ORDER BY confidence DESC, support_count DESC, applying.item, applying.step, group_key;
