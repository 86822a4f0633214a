-- The members of a segment, or of all where $segment is null, whose id holds $search.
SELECT entity, segment
FROM {{ segments }}
WHERE ($segment IS NULL OR segment = $segment) AND contains(lower(entity), lower($search))
