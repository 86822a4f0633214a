"""P-values, and their correction for the many patterns that could have turned up."""

import math
from collections.abc import Callable

import numpy as np

from lodeflow.arrays import Floats, Int32s, Ints
from lodeflow.compiling import allocating, empty, lean
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share

SIGNIFICANT = 0.05  # the share of false findings that the best_ views accept


def log_binomial_tails(successes: Ints, trials: Ints, chances: Floats) -> Floats:
    """The logarithm of the chance of at least so many successes; 0 where that many are expected."""
    tails = np.zeros(len(successes))

    def fill(rows: slice) -> None:
        _log_tails(successes[rows], trials[rows], chances[rows], log_factorials, tails[rows])

    log_factorials = _log_factorials(int(trials.max(initial=0)))
    share(fill, runs_of(len(tails)))
    return tails


def q_values(
    log_p: Floats, lengths: Int32s, longest: int, log_possible: Callable[[int], float]
) -> Floats:
    """Benjamini and Hochberg's correction over all possible patterns, found or not.

    `log_possible(length)` says how many there are. Each length has half the weight of the one
    before, since otherwise the countless long patterns would drown the short ones.
    """
    total_weight = 2 - 2.0 ** (2 - min(longest, 64))
    penalties = np.zeros(lengths.max(initial=0) + 1)
    for length in range(2, len(penalties)):
        penalties[length] = (
            log_possible(length) + math.log(total_weight) + (length - 2) * math.log(2)
        )
    weighted = log_p + penalties[lengths]
    # Only what the last rank would let pass can get a q below 1, and needs sorting.
    hopeful = np.flatnonzero(weighted < math.log(max(len(weighted), 1)))
    order = hopeful[np.argsort(weighted[hopeful])]
    ratios = np.exp(weighted[order]) / np.arange(1, len(order) + 1)
    q = np.ones(len(weighted))
    q[order] = np.minimum(np.minimum.accumulate(ratios[::-1])[::-1], 1)
    return q


@allocating
def _log_factorials(largest: int) -> Floats:
    table = empty(largest + 1, np.float64)
    for number in range(largest + 1):
        table[number] = math.lgamma(number + 1)
    return table


@lean
def _log_tails(
    successes: Ints, trials: Ints, chances: Floats, log_factorials: Floats, tails: Floats
) -> None:
    for row in range(len(tails)):
        hits, size, chance = successes[row], trials[row], chances[row]
        if hits <= size * chance * (1 + 1e-12):
            continue
        ways = log_factorials[size] - log_factorials[hits] - log_factorials[size - hits]
        first = ways + hits * math.log(chance) + (size - hits) * math.log1p(-chance)
        odds, term, total = chance / (1 - chance), 1.0, 1.0
        for more in range(hits, size):
            term *= odds * (size - more) / (more + 1)
            total += term
            if term < 1e-7 * total:
                break
        tails[row] = min(first + math.log(total), 0.0)
