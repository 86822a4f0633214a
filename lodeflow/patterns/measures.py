"""How strong a rule is."""

from math import inf

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share

MEASURES = (
    "support",
    "confidence",
    "lift",
    "leverage",
    "conviction",
    "jaccard",
    "kulczynski",
    "zhangs_metric",
)


def rule_measures(counts: Ints | Floats, total: float) -> dict[str, Floats]:
    """From three rows: the numbers (or shares) of baskets with both sides, and with each side."""
    measures = np.empty((len(MEASURES), counts.shape[1]))
    runs = runs_of(counts.shape[1])
    share(lambda rows: _measure(counts, total, rows.start, rows.stop, measures), runs)
    return dict(zip(MEASURES, measures, strict=True))


@lean
def _measure(counts: Ints | Floats, total: float, first: int, stop: int, out: Floats) -> None:
    for rule in range(first, stop):
        both, left, right = counts[0, rule], counts[1, rule], counts[2, rule]
        confidence, excess = both / left, both * total - left * right
        most_excess = max(both * (total - left), left * (right - both))
        out[0, rule] = both / total
        out[1, rule] = confidence
        out[2, rule] = both * total / (left * right)
        out[3, rule] = excess / (total * total)
        out[4, rule] = left * (total - right) / (total * (left - both)) if both < left else inf
        out[5, rule] = both / (left + right - both)
        out[6, rule] = (confidence + both / right) / 2
        out[7, rule] = excess / most_excess if most_excess else 0.0
