-- Whether a pattern's labels hold each of $words, or its items one of $codes.
len($words::VARCHAR[]) = 0
    OR list_bool_and(list_transform($words::VARCHAR[], lambda word: contains(lower({{ labels }}), lower(word))))
    OR (len($codes::VARCHAR[]) > 0 AND list_has_any({{ items }}, $codes::VARCHAR[]))
