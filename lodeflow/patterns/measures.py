"""How strong a rule is."""

import polars as pl


def rule_measures(columns: tuple[str, str, str], total: float) -> dict[str, pl.Expr]:
    """From the numbers (or shares) of baskets with both sides, with each side, and in all."""
    both, left, right = map(pl.col, columns)
    confidence = both / left
    excess = both * total - left * right
    most_excess = pl.max_horizontal(both * (total - left), left * (right - both))
    return {
        "support": both / pl.repeat(total, pl.len()),
        "confidence": confidence,
        "lift": both * total / (left * right),
        "leverage": excess / total**2,
        "conviction": pl.when(both < left)
        .then(left * (total - right) / (total * (left - both)))
        .otherwise(float("inf")),
        "jaccard": both / (left + right - both),
        "kulczynski": (confidence + both / right) / 2,
        "zhangs_metric": pl.when(most_excess != 0).then(excess / most_excess).otherwise(0.0),
    }
