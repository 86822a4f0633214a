-- The `exclude_items` that leave nothing out.
SELECT name
FROM unnest($excluded::VARCHAR[]) AS given (name)
WHERE item_key(name, $case_sensitive) NOT IN (
    SELECT item_key(known, $case_sensitive) FROM (SELECT unnest([item, label]) AS known FROM spellings WHERE is_excluded)
)
ORDER BY name
