-- The members of a segment, or of all where $segment is null, whose id holds $search.
SELECT entity::VARCHAR AS entity, segment
FROM {{ segments }}
WHERE ($segment IS NULL OR segment = $segment) AND contains(lower(entity::VARCHAR), lower($search))
