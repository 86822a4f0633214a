-- One rule in one version, if that has it.
SELECT support_count, confidence, adjusted_lift, confidence / adjusted_lift AS expected
FROM {{ rules }}
WHERE group_key IS NOT DISTINCT FROM $group
    AND consequent = $consequent::VARCHAR[] AND antecedent = $antecedent::VARCHAR[]
