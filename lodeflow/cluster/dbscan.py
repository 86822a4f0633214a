"""DBSCAN in memory that is linear in the rows, whatever the radius."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lodeflow import importing, progress
from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.cluster import NOISE
from lodeflow.cluster import dbscan_kernel as kernel
from lodeflow.cluster.distances import WIDE, Squares, in_blocks
from lodeflow.cluster.kmeans import nearest_centre
from lodeflow.cluster.tree import LARGEST_LEAF, Tree, build_tree
from lodeflow.threads import pool, split, thread_count

LEAST_CELLS_TO_SHARE = 10_000
LEAST_COLUMNS_TO_SKETCH = 6
WIDEST_SKETCH = 1e4  # in radii; beyond it float32 would leave too many pairs in doubt
MOST_ANCHORS_TO_SCAN = 4_000
PRODUCTS_AT_ONCE = 10**10  # for which Ctrl-C has to wait
CURVE_POINTS = 5_000


class Density(NamedTuple):
    labels: Ints
    is_core: Bools


def dbscan(points: Floats, eps: float, min_samples: int, weights: Floats | None = None) -> Density:
    """Clusters are numbered by their first core point. A border point joins the lowest near it."""
    count, tree = len(points), build_tree(points)
    reach = _reach(tree, float(eps))
    own = np.ones(count) if weights is None else weights[tree.rows]
    # With negative weights a count may fall again, so it cannot stop early.
    goal = float(min_samples) if own.min() >= 0 else np.inf
    neighbours = np.zeros(count)
    _gather(tree, "finding core points", reach, kernel.Tally(own, neighbours, goal, True))
    is_core = neighbours >= min_samples

    roots = _connect(tree, reach, is_core)
    kernel.flatten(roots, firsts := tree.rows.copy())
    heads = np.flatnonzero(is_core & (roots == np.arange(count)))
    # Ranks run against the labels, so that the greatest is the lowest label and 0 is none.
    ranks = np.zeros(count)
    ranks[heads[np.argsort(-firsts[heads])]] = np.arange(1, len(heads) + 1)
    ranks = ranks[roots]
    is_settled = is_core | (neighbours == own) if weights is None else is_core
    reached = np.where(is_settled, np.inf, 0)
    _gather(
        tree, "finding border points", reach, kernel.Tally(ranks, reached, float(len(heads)), False)
    )
    ranks = np.where(is_settled, ranks, reached)

    found = Density(np.empty(count, np.int64), np.empty(count, np.bool_))
    found.labels[tree.rows] = np.where(ranks > 0, len(heads) - ranks, NOISE)
    found.is_core[tree.rows] = is_core
    return found


def nearest_label(points: Floats, anchors: Floats, labels: Ints, eps: float = np.inf) -> Ints:
    """The label of each point's nearest anchor, or noise if that is further than `eps`."""
    if not len(anchors):
        return np.full(len(points), NOISE)
    if len(anchors) <= MOST_ANCHORS_TO_SCAN or points.shape[1] >= WIDE:
        nearest, distances = np.empty(len(points), np.int64), np.empty(len(points))
        size = PRODUCTS_AT_ONCE // anchors.size + 64
        for first in progress.track("assigning", range(0, len(points), size)):
            some = slice(first, first + size)
            nearest[some] = nearest_centre(points[some], anchors).labels
            distances[some] = np.linalg.norm(points[some] - anchors[nearest[some]], axis=1)
    else:
        distances, nearest = _query(anchors, points, distance_upper_bound=eps * (1 + 1e-9))
    return np.append(labels, NOISE)[np.where(distances <= eps, nearest, -1)]


def k_distances(points: Floats, min_samples: int) -> Floats:
    """The radius that would make each point a core point, in rising order, for a sample."""
    sample = np.random.default_rng(0).permutation(len(points))[:CURVE_POINTS]
    rank = min(max(min_samples, 2), len(points))
    if points.shape[1] < WIDE and len(points) > MOST_ANCHORS_TO_SCAN:
        return np.sort(_query(points, points[sample], k=[rank])[0][:, 0])
    squares, most = Squares(points), max(10 * PRODUCTS_AT_ONCE // points.size, CURVE_POINTS // 10)

    def radii(rows: Ints) -> Floats:
        lines = squares.precisely(rows)
        lines.partition(rank - 1)
        return np.sqrt(lines[:, rank - 1])

    return np.sort(np.concatenate(in_blocks(radii, sample[:most])))


def _query(among: Floats, points: Floats, **options: Any) -> Any:
    with importing.alone:
        from scipy.spatial import KDTree

    return KDTree(among, balanced_tree=False).query(points, workers=thread_count(), **options)


def knee(curve: Floats) -> float:
    """The radius at which the k-distance curve lies furthest below its chord."""
    chord = np.linspace(curve[0], curve[-1], len(curve))
    # A hair more, so that rounding cannot leave out the points that set it.
    return max(float(curve[np.argmax(chord - curve)]) * (1 + 1e-9), 1e-9)


def _reach(tree: Tree, eps: float) -> kernel.Reach:
    width, count = len(tree.columns), len(tree.rows)
    if width >= LEAST_COLUMNS_TO_SKETCH:
        extent = float(np.linalg.norm(tree.highs[0] - tree.lows[0])) / eps
        if extent < WIDEST_SKETCH:
            sketch = np.zeros((width, count + kernel.SPAN), np.float32)
            for row, column, low in zip(sketch, tree.columns, tree.lows[0], strict=True):
                row[:count] = (column[:count] - low) / eps
            error = (2 * extent + width + 8) * 2.0**-23
            return kernel.Reach(eps * eps, sketch, (1 - error) ** 2, (1 + error) ** 2)
    return kernel.Reach(eps * eps, None, 0.0, 0.0)


def _gather(tree: Tree, activity: str, reach: kernel.Reach, tally: kernel.Tally) -> None:
    def gather(leaves: Ints) -> None:
        kernel.gather(tree, reach, tally, leaves, np.empty(LARGEST_LEAF, np.int64))

    leaves = tree.leaves
    bounds = split(len(leaves), 8) if _is_large(tree) else [(0, len(leaves))]
    _each(tree, activity, gather, [leaves[first:stop] for first, stop in bounds])


def _connect(tree: Tree, reach: kernel.Reach, is_core: Bools) -> Ints:
    """First inside some subtrees, and then between them, with a forest for each thread."""
    shared = kernel.Forest(np.arange(len(is_core)), np.full(len(tree.skips), kernel.MIXED))

    def connect(pairs: list[tuple[int, int]], forest: kernel.Forest = shared) -> Ints:
        stack = np.empty((4 * len(tree.skips) + 4, 2), np.int64)
        kernel.connect(tree, reach, is_core, forest, np.array(pairs), stack)
        return forest.roots

    def connect_apart(pairs: list[tuple[int, int]]) -> Ints:
        return connect(pairs, kernel.Forest(shared.roots.copy(), shared.witnesses.copy()))

    threads, tops = thread_count(), [0]
    for _ in range(threads.bit_length() + 1 if _is_large(tree) else 0):
        tops = [child for node in tops for child in _children(tree, node)]
    _each(tree, "joining core points", connect, [[(node, node)] for node in tops])
    pairs = list(combinations(tops, 2))
    shares = [pairs[thread::threads] for thread in range(min(threads, len(pairs)))]
    for roots in _each(tree, "joining regions", connect_apart, shares):
        kernel.adopt(shared.roots, roots)
    return shared.roots


def _children(tree: Tree, node: int) -> list[int]:
    """A leaf stands for itself."""
    return [node] if tree.skips[node] == node + 1 else [node + 1, int(tree.skips[node + 1])]


def _is_large(tree: Tree) -> bool:
    return tree.columns.size >= LEAST_CELLS_TO_SHARE


def _each(
    tree: Tree, activity: str, work: Callable[[Any], Any], pieces: Sequence[Any]
) -> list[Any]:
    results = pool().map(work, pieces) if _is_large(tree) else map(work, pieces)
    return [next(results) for _ in progress.track(activity, pieces)]
