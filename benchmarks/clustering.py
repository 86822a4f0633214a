"""Clustering. Everyone gets a NumPy array; the k-means peers that prefer float32 get that."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from benchmarks.clustering_data import table
from benchmarks.harness import best_of, print_header, print_row, process_of

ITERATIONS = 20
MIN_SAMPLES = 10
CORE_SHARE = 0.9
OURS = "Lodeflow"

# The call to time, and what turns its result into numbers to compare; None for speed only.
Prepared = tuple[Callable[[], Any], Callable[[Any], Any] | None]


class Case(NamedTuple):
    shape: str
    rows: int
    columns: int
    setting: Any
    targets: dict[tuple[str, ...], float]  # the least speed-up over the fastest of some peers


def kmeans(who: str, case: Case) -> Prepared:
    points, k = table(*case[:3]), case.setting
    start = points[np.random.default_rng(0).choice(len(points), k, replace=False)]
    # Off the grid of the data, so that rounding breaks no ties.
    start += np.random.default_rng(0).normal(0, 1e-3, start.shape)
    if who in ("faiss", "intelex"):
        points, start = points.astype(np.float32), start.astype(np.float32)
    if who == "faiss":
        import faiss

        model = faiss.Kmeans(case.columns, k, niter=ITERATIONS, max_points_per_centroid=10**9)
        model.cp.min_points_per_centroid = 1
        return lambda: (model.train(points, init_centroids=start), model.assign(points)), None
    if who == "intelex":
        from sklearnex.cluster import KMeans
    elif who == "scikit-learn":
        from sklearn.cluster import KMeans
    else:
        from lodeflow import KMeans
    fit = partial(KMeans(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0).fit, points)
    return fit, None if who == "intelex" else lambda fitted: fitted.inertia_


def dbscan(who: str, case: Case) -> Prepared:
    """The radius makes nine points in ten core points, times the case's setting."""
    points = table(*case[:3])
    radii = KDTree(points).query(points[:: len(points) // 300], [MIN_SAMPLES])[0]
    eps = float(np.quantile(radii, CORE_SHARE)) * case.setting * 1.0001
    if who == "dbscan":
        import dbscan

        return partial(dbscan.DBSCAN, points, eps=eps, min_samples=MIN_SAMPLES), None
    if who == OURS:
        from lodeflow import DBSCAN
    else:
        from sklearn.cluster import DBSCAN
    model = DBSCAN(eps, min_samples=MIN_SAMPLES, n_jobs=-1)
    return partial(model.fit_predict, points), lambda labels: labels


def linkage(who: str, case: Case) -> Prepared:
    points, method = table(*case[:3]), case.setting
    if who == OURS:
        from lodeflow import linkage as link
    else:
        import fastcluster

        link = fastcluster.linkage_vector if method in ("ward", "single") else fastcluster.linkage

    def heights(matrix: Any) -> Any:
        """Ties allow several trees, but Ward's always add up to the same squared error."""
        if case.shape in ("blobs", "noise") or method == "single":
            return matrix[:, 2]
        return np.square(matrix[:, 2]).sum() if method == "ward" else matrix[:100, 2]

    return partial(link, points, method), heights


def kmeans_cases() -> Iterator[Case]:
    for case in [
        ("blobs", 1_000, 2, 5),
        ("noise", 1_000, 20, 8),
        ("noise", 10_000, 100, 8),
        ("letter", 20_000, 16, 26),
        ("blobs", 100_000, 10, 50),
        ("noise", 100_000, 50, 16),
        ("blobs", 100_000, 100, 12),
        ("baskets", 150_000, 5, 6),
        ("noise", 1_000_000, 2, 8),
        ("blobs", 1_000_000, 10, 8),
    ]:
        yield Case(*case, {("scikit-learn", "intelex", "faiss"): 1})


def dbscan_cases() -> Iterator[Case]:
    for shape, rows, columns, scale in [
        ("blobs", 1_000, 2, 1),
        ("blobs", 100_000, 2, 3),
        ("noise", 1_000_000, 2, 1),
        ("baskets", 150_000, 3, 1),
        ("blobs", 300_000, 3, 1),
        ("baskets", 150_000, 5, 1),
        ("noise", 100_000, 5, 1),
        ("blobs", 50_000, 10, 1),
        ("letter", 20_000, 16, 1),
        ("noise", 20_000, 30, 1),
        ("blobs", 30_000, 100, 1),
    ]:
        targets: dict[tuple[str, ...], float] = {("scikit-learn",): 10 if columns <= 10 else 5}
        yield Case(
            shape, rows, columns, scale, targets | ({("dbscan",): 3} if columns <= 5 else {})
        )


def linkage_cases(method: str) -> Iterator[Case]:
    if method in ("ward", "single"):
        cases = [("blobs", 100_000, 2, 50), ("noise", 100_000, 5, 50), ("baskets", 100_000, 5, 50)]
        cases += [("duplicates", 30_000, 3, 1), ("gaps", 30_000, 2, 1), ("noise", 5_000, 100, 1)]
        cases += [("blobs", 1_000, 3, 1)]
    else:
        cases = [("blobs", 20_000, 2, 3), ("letter", 20_000, 16, 3), ("noise", 20_000, 100, 3)]
    for shape, rows, columns, target in cases:
        yield Case(shape, rows, columns, method, {("fastcluster",): target})


def run_suite(name: str, chosen: slice = slice(None)) -> bool:
    """Print a Markdown table, and say whether every case agrees and meets its targets."""
    prepare, cases = {"kmeans": (kmeans, kmeans_cases()), "dbscan": (dbscan, dbscan_cases())}.get(
        name, (linkage, linkage_cases(name))
    )
    print_header(name, f"{OURS}, s", "peers, s", "speed-up (target)", "results")
    speedups, is_good = [], True
    for case in list(cases)[chosen]:
        seconds, results = {}, {}
        for who in (OURS, *(peer for peers in case.targets for peer in peers)):
            seconds[who], results[who] = process_of(who).submit(_time, prepare, who, case).result()
        ours, expected = seconds.pop(OURS), results.pop(OURS)
        agree = all(r is None or np.allclose(r, expected, rtol=1e-7) for r in results.values())
        ratios = [(min(map(seconds.get, peers)) / ours, t) for peers, t in case.targets.items()]
        speedups.append(ratios[0][0])
        is_good &= agree and all(ratio >= target for ratio, target in ratios)
        label = {"kmeans": f", k {case.setting}", "dbscan": f", radius x{case.setting}"}
        print_row(
            f"{case.shape}, {case.rows:,} x {case.columns}{label.get(name, '')}",
            f"{ours:.3g}",
            ", ".join(f"{who} {time:.3g}" for who, time in seconds.items()),
            ", ".join(f"{ratio:.1f}x ({target})" for ratio, target in ratios),
            "agree" if agree else "DIFFER",
        )
    print(f"\nGeometric mean: {geometric_mean(speedups):.1f}x.")
    return is_good and geometric_mean(speedups) >= 3


def _time(prepare: Callable[[str, Case], Prepared], who: str, case: Case) -> tuple[float, Any]:
    """The best of a second of calls, after a small one that loads the code."""
    prepare(who, case._replace(rows=min(case.rows, 1_000)))[0]()
    call, summarise = prepare(who, case)
    seconds, result = best_of(call)
    return seconds, summarise and summarise(result)


SUITES = {
    name: partial(run_suite, name)
    for name in ("kmeans", "dbscan", "ward", "single", "average", "complete")
}
