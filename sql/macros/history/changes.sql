-- No rows, or an error: a step or a version that is not there, or is of another kind, must not pass
-- for one that has not changed.
CREATE MACRO internal.mistakes(step_name, old_version, new_version, kinds) AS TABLE
SELECT error(concat(
    'There is no ', 'version ' || number || ' of the ', 'step "', step_name, '" with the kind ',
    array_to_string(kinds, ' or '), '. See the view versions.'
))::VARCHAR AS mistake
FROM (SELECT unnest([old_version::INTEGER, new_version::INTEGER]) AS number)
WHERE NOT EXISTS (
    FROM versions WHERE step = step_name AND version = coalesce(number, version) AND list_contains(kinds, kind)
);

-- Every new day shifts every pattern a little. It counts if the confidence moves by a point or the
-- other measure by 5%, if it enters or leaves the best, or if one version lacks it.
CREATE MACRO internal.has_moved(old_confidence, new_confidence, old_measure, new_measure, old_rank, new_rank) AS
round(abs(new_confidence - old_confidence), 9) >= 0.01
OR coalesce(round(abs(new_measure / old_measure - 1), 9) >= 0.05, true)
OR (old_rank IS NULL) <> (new_rank IS NULL);

-- The rules that appeared, moved or vanished between two versions of a step. One has moved if its
-- confidence did by a point or its lift by 5%, or if it entered or left best_rules.
CREATE MACRO rule_changes(step_name, old_version := NULL, new_version := NULL) AS TABLE
WITH earlier AS (
    FROM history.rules WHERE step = step_name AND version = coalesce(old_version, previous_version(step_name))
),

later AS (
    FROM history.rules WHERE step = step_name AND version = coalesce(new_version, current_version(step_name))
),

changes AS (
    SELECT
        CASE WHEN earlier.step IS NULL THEN 'appeared' WHEN later.step IS NULL THEN 'vanished' ELSE 'moved' END AS change,
        coalesce(later.group_key, earlier.group_key) AS group_key,
        coalesce(later.antecedent_text, earlier.antecedent_text) AS antecedent_text,
        coalesce(later.consequent_text, earlier.consequent_text) AS consequent_text,
        coalesce(later.antecedent, earlier.antecedent) AS antecedent,
        coalesce(later.consequent, earlier.consequent) AS consequent,
        earlier.support_count AS old_support_count,
        later.support_count AS new_support_count,
        earlier.confidence AS old_confidence,
        later.confidence AS new_confidence,
        earlier.lift AS old_lift,
        later.lift AS new_lift,
        earlier.rank AS old_rank,
        later.rank AS new_rank
    FROM earlier
    FULL JOIN later ON earlier.group_key IS NOT DISTINCT FROM later.group_key
        AND earlier.antecedent = later.antecedent AND earlier.consequent = later.consequent
    WHERE internal.has_moved(earlier.confidence, later.confidence, earlier.lift, later.lift, earlier.rank, later.rank)
    UNION ALL BY NAME
    SELECT mistake AS change FROM internal.mistakes(step_name, old_version, new_version, ['rules'])
)

FROM changes
ORDER BY change, abs(new_confidence - old_confidence) DESC, coalesce(new_rank, old_rank) NULLS LAST,
    coalesce(new_lift, old_lift) DESC, group_key, antecedent, consequent;

-- The sequences that appeared, moved or vanished between two versions of a step. One has moved if its
-- confidence did by a point or its support by 5%, or if it entered or left best_sequences.
CREATE MACRO sequence_changes(step_name, old_version := NULL, new_version := NULL) AS TABLE
WITH earlier AS (
    FROM history.sequences WHERE step = step_name AND version = coalesce(old_version, previous_version(step_name))
),

later AS (
    FROM history.sequences WHERE step = step_name AND version = coalesce(new_version, current_version(step_name))
),

changes AS (
    SELECT
        CASE WHEN earlier.step IS NULL THEN 'appeared' WHEN later.step IS NULL THEN 'vanished' ELSE 'moved' END AS change,
        coalesce(later.group_key, earlier.group_key) AS group_key,
        coalesce(later.pattern_text, earlier.pattern_text) AS pattern_text,
        coalesce(later.pattern, earlier.pattern) AS pattern,
        earlier.support_count AS old_support_count,
        later.support_count AS new_support_count,
        earlier.support AS old_support,
        later.support AS new_support,
        earlier.confidence AS old_confidence,
        later.confidence AS new_confidence,
        earlier.lift AS old_lift,
        later.lift AS new_lift,
        earlier.rank AS old_rank,
        later.rank AS new_rank
    FROM earlier
    FULL JOIN later ON earlier.group_key IS NOT DISTINCT FROM later.group_key AND earlier.pattern = later.pattern
    WHERE internal.has_moved(earlier.confidence, later.confidence, earlier.support, later.support, earlier.rank, later.rank)
    UNION ALL BY NAME
    SELECT mistake AS change FROM internal.mistakes(step_name, old_version, new_version, ['sequences'])
)

FROM changes
ORDER BY change, abs(new_support - old_support) DESC, coalesce(new_rank, old_rank) NULLS LAST,
    coalesce(new_support, old_support) DESC, group_key, pattern;

-- The entities that came, moved to another segment or went between two versions of a step.
CREATE MACRO segment_changes(step_name, old_version := NULL, new_version := NULL) AS TABLE
WITH earlier AS (
    FROM history.segments WHERE step = step_name AND version = coalesce(old_version, previous_version(step_name))
),

later AS (
    FROM history.segments WHERE step = step_name AND version = coalesce(new_version, current_version(step_name))
),

changes AS (
    SELECT
        CASE WHEN earlier.step IS NULL THEN 'came' WHEN later.step IS NULL THEN 'went' ELSE 'moved' END AS change,
        coalesce(later.entity, earlier.entity) AS entity,
        earlier.segment AS old_segment,
        later.segment AS new_segment,
        earlier.name AS old_name,
        later.name AS new_name
    FROM earlier
    FULL JOIN later ON earlier.entity = later.entity
    WHERE earlier.segment IS DISTINCT FROM later.segment
    UNION ALL BY NAME
    SELECT mistake AS change FROM internal.mistakes(step_name, old_version, new_version, ['segments'])
)

FROM changes
ORDER BY change, old_segment, new_segment, entity;

-- The entities that came, moved to another prediction or went between two versions of a score step.
CREATE MACRO prediction_changes(step_name, old_version := NULL, new_version := NULL) AS TABLE
WITH earlier AS (
    FROM history.predictions WHERE step = step_name AND version = coalesce(old_version, previous_version(step_name))
),

later AS (
    FROM history.predictions WHERE step = step_name AND version = coalesce(new_version, current_version(step_name))
),

changes AS (
    SELECT
        CASE WHEN earlier.step IS NULL THEN 'came' WHEN later.step IS NULL THEN 'went' ELSE 'moved' END AS change,
        coalesce(later.entity, earlier.entity) AS entity,
        earlier.prediction AS old_prediction,
        later.prediction AS new_prediction,
        earlier.score AS old_score,
        later.score AS new_score
    FROM earlier
    FULL JOIN later ON earlier.entity = later.entity
    WHERE earlier.prediction IS DISTINCT FROM later.prediction
    UNION ALL BY NAME
    SELECT mistake AS change FROM internal.mistakes(step_name, old_version, new_version, ['score'])
)

FROM changes
ORDER BY change, abs(new_score - old_score) DESC, entity;

-- The metrics of a model or of segments, side by side for two versions of a step.
CREATE MACRO metric_changes(step_name, old_version := NULL, new_version := NULL) AS TABLE
WITH metrics AS NOT MATERIALIZED (
    SELECT step, version, model, split, metric, value FROM history.model_metrics
    UNION ALL
    SELECT step, version, step, 'all', metric, value FROM history.segment_metrics
),

earlier AS (
    FROM metrics WHERE step = step_name AND version = coalesce(old_version, previous_version(step_name))
),

later AS (
    FROM metrics WHERE step = step_name AND version = coalesce(new_version, current_version(step_name))
),

changes AS (
    SELECT model, split, metric, earlier.value AS old_value, later.value AS new_value,
        later.value - earlier.value AS difference
    FROM earlier
    FULL JOIN later USING (model, split, metric)
    UNION ALL BY NAME
    SELECT mistake AS metric FROM internal.mistakes(step_name, old_version, new_version, ['svm', 'mlp', 'cnn', 'segments'])
)

FROM changes
ORDER BY model <> step_name, model, split, metric;
