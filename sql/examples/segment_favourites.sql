-- What does each segment spend more of its money on than everyone does?
WITH spend AS (
    SELECT name, label, sum(amount) AS spent, count(DISTINCT customer) AS buyers
    FROM transactions
    JOIN steps.tiers ON entity = customer
    GROUP BY name, label
),

shares AS (
    SELECT
        *,
        spent / sum(spent) OVER (PARTITION BY name) AS share_in_segment,
        sum(spent) OVER (PARTITION BY label) / sum(spent) OVER () AS share_overall
    FROM spend
)

SELECT name, label, buyers, share_in_segment / share_overall AS times_the_average
FROM shares
WHERE buyers >= 30 AND share_overall > 0
QUALIFY row_number() OVER (PARTITION BY name ORDER BY times_the_average DESC, label) <= 3
ORDER BY name, times_the_average DESC
