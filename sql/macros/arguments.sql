-- One value, or a list of them, as a list of texts.
CREATE MACRO internal.as_list(given) AS from_json(
    CASE WHEN json_type(to_json(given)) = 'ARRAY' THEN to_json(given) ELSE json_array(given) END, '["VARCHAR"]'
);

-- Whether someone who types `given` means this item: by its code or its label, in any case.
CREATE MACRO internal.is_meant(code, words, given) AS
lower(given) IN (lower(code), lower(words)) OR lower(given || ' (' || code || ')') = lower(words);
