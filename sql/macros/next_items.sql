-- A history as a list of elements. It may be written so, or as a plain list of items.
CREATE MACRO as_elements(history) AS list_transform(
    from_json(to_json(history), '["JSON"]'),
    lambda element: from_json(
        CASE WHEN json_type(element) = 'ARRAY' THEN element ELSE json_array(element) END, '["VARCHAR"]'
    )
);

-- Whether a history has a pattern's elements in order. Each element keeps the places that hold it
-- after the first place of the element before.
CREATE MACRO has_in_order(elements, pattern) AS len(list_reduce(
    list_transform(
        pattern,
        lambda wanted: list_filter(range(1, len(elements) + 1), lambda place: list_has_all(elements[place], wanted))
    ),
    lambda earlier, later: list_filter(later, lambda candidate: candidate > earlier[1])
)) > 0;

-- What is likely to follow a history: one row per item, by the surest rule that it has begun and
-- not finished. A history has no times, so gaps are not checked.
CREATE MACRO next_items(history) AS TABLE
WITH given AS (SELECT as_elements(history) AS elements),

applying AS (
    SELECT step, group_key, unnest(consequent) AS item, confidence, wait_median, support_count, antecedent
    FROM sequence_rules, given
    WHERE has_in_order(elements, antecedent::VARCHAR[][])
        AND NOT has_in_order(elements, list_append(antecedent::VARCHAR[][], consequent::VARCHAR[]))
)

SELECT *
FROM applying
QUALIFY row_number() OVER (
    PARTITION BY step, group_key, item ORDER BY confidence DESC, support_count DESC, antecedent
) = 1
ORDER BY confidence DESC, support_count DESC, item, step, group_key;
