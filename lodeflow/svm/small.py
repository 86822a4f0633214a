"""Many small problems in one call, since Python would take far longer over each than its steps."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean
from lodeflow.svm.problem import Problem, Settings, Solution
from lodeflow.svm.smo import DOUBLE_ROUNDING, STIFF_STEPS_PER_ROW
from lodeflow.svm.smo_kernel import Aim, Dual, assess, optimise, slopes
from lodeflow.svm.space import Space, blank
from lodeflow.svm.tile_kernel import Formula, Lines, Output, Room, Rows, evaluate


def solve_small(space: Space, problems: list[Problem], settings: Settings) -> list[Solution | None]:
    """Each problem as one block, in double precision. None is for one that needs the `Solver`."""
    rows, targets, lower, upper = map(np.concatenate, list(zip(*problems, strict=True))[:4])
    sizes = [len(problem.rows) for problem in problems]
    starts, most = np.cumsum([0, *sizes]), max(sizes)
    dearest = float((upper - lower).max(initial=0))
    if not most or not DOUBLE_ROUNDING * space.largest * dearest * most < settings.tolerance:
        return [None] * len(problems)
    dual = Dual(targets, lower, upper, 0.0, np.zeros(len(rows)), targets.copy())
    lines, figures = Lines.whole(blank(most, most, False)), np.full((len(problems), 6), np.nan)
    output = Output(np.zeros(2, np.int64), lines.matrix[:0], lines.matrix[:0], lines.matrix)
    aim = Aim(settings.tolerance, STIFF_STEPS_PER_ROW * most, settings.most_steps, 0.0)
    sources = space.sources.double
    kernel = space.formula, sources, output, Room.for_targets(sources), space.slots()
    _solve_each(kernel, (rows, starts), dual, lines, aim, np.empty((3, most)), figures)
    outputs = targets - dual.residuals + figures[:, 0].repeat(sizes)
    return [
        Solution._make((dual.coefficients[a:b], outputs[a:b], *own[:5], int(own[5])))
        if own[5] >= 0
        else None
        for (a, b), own in zip(pairwise(starts.tolist()), figures.tolist(), strict=True)
    ]


@lean
def _solve_each(
    kernel: tuple[Formula, Rows, Output, Room, NDArray[np.uint32] | None],
    members: tuple[Ints, Ints],
    joined: Dual,
    lines: Lines,
    aim: Aim,
    scratch: Floats,
    figures: Floats,
) -> None:
    """Fill in the figures of each problem that meets the aim, in the order of a `Solution`."""
    (formula, sources, output, room, slots), (rows, starts) = kernel, members
    drops, gains, losses = scratch[0], scratch[1], scratch[2]
    for number in range(len(figures)):
        own, size = slice(starts[number], starts[number + 1]), starts[number + 1] - starts[number]
        if size == 0 or joined.targets[own][0] == joined.targets[own][-1]:  # a class has no rows
            continue
        dual = Dual(
            joined.targets[own],
            joined.lower[own],
            joined.upper[own],
            joined.epsilon,
            joined.coefficients[own],
            joined.residuals[own],
        )
        block, output.groups[1] = lines.numbers[:size], size
        span = block[0], size
        evaluate(formula, sources, rows[own], sources, rows[own], span, output, room, slots)
        for place in block:
            lines.diagonal[place], drops[place] = lines.matrix[place, place], 0
        steps, is_done = optimise(dual, block, lines, aim, drops)
        for place in block:
            dual.residuals[place] -= drops[place]
        best, least = slopes(dual, block, gains, losses)
        if is_done and best - least < aim.tolerance:
            for place, figure in enumerate(assess(dual, (best + least) / 2)):
                figures[number, place] = figure
            figures[number, 4], figures[number, 5] = max(best - least, 0), steps
