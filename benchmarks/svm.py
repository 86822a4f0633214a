"""SVMs. Everyone gets the same arrays, but scikit-learn-intelex gets float32, its best case."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import combinations
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context, datasets
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from benchmarks.harness import (
    best_of,
    print_header,
    print_row,
    process_of,
    public_lines,
    public_path,
)

OURS, REFERENCE = "Lodeflow", "scikit-learn"
MODULES = {OURS: "lodeflow", REFERENCE: "sklearn.svm", "intelex": "sklearnex.svm"}
AGREEMENT = 1e-3  # of the score, and of the dual objective relative to itself


class Case(NamedTuple):
    name: str
    load: Callable[[], tuple[Any, Any]]
    training_rows: int  # the rest are predicted
    parameters: dict[str, Any]
    estimator: str = "SVC"


class Outcome(NamedTuple):
    fit: float
    predict: float
    score: float
    objective: float


def libsvm(name: str, suffix: str, is_dense: bool = True) -> tuple[Any, Any]:
    folder = public_path("labelled")
    parts = datasets.load_svmlight_files([folder / f"{name}{part}.{suffix}" for part in ("", ".t")])
    points = sparse.vstack(parts[::2], "csr")
    return points.toarray() if is_dense else points, np.concatenate(parts[1::2])


def letter() -> tuple[Any, Any]:
    cells = np.array([line.split(",") for line in public_lines("labelled/letter.csv.gz")[1:]])
    return cells[:, 1:].astype(float) / 7.5 - 1, np.unique(cells[:, 0], return_inverse=True)[1]


def bundled(name: str) -> tuple[Any, Any]:
    points, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    return points[order], labels[order]


def clusters(rows: int, columns: int) -> tuple[Any, Any]:
    telling = min(columns // 2, 30)
    return datasets.make_classification(
        rows, columns, n_informative=telling, n_redundant=0, flip_y=0.03, random_state=1
    )


def documents(rows: int, words: int) -> tuple[Any, Any]:
    """A hundred words each, drawn by Zipf's law, and weighted by their rarity."""
    random, shares = np.random.default_rng(1), 1 / (np.arange(words) + 10)
    drawn = random.choice(words, rows * 100, p=shares / shares.sum())
    entries = np.log(drawn + 3.0), (np.arange(rows).repeat(100), drawn)
    points = normalize(sparse.csr_matrix(entries, (rows, words)))
    scores = points @ (random.normal(size=words) * shares**0.5)
    return points, (scores > np.median(scores)).astype(int)


def friedman(rows: int) -> tuple[Any, Any]:
    return datasets.make_friedman1(rows, noise=1, random_state=1)


PUBLIC = [
    Case("a9a", partial(libsvm, "a9a", "gz"), 32_561, {"C": 1, "gamma": 0.05}),
    Case("ijcnn1", partial(libsvm, "ijcnn1", "bz2"), 49_990, {"C": 32, "gamma": 2}),
    Case("letter", letter, 16_000, {"C": 16, "gamma": 4}),
]
VARIED = [
    Case("iris, 100 x 4", partial(bundled, "iris"), 100, {}),
    Case("clusters, 500 x 10", partial(clusters, 1_000, 10), 500, {}),
    Case("digits, 1,200 x 64", partial(bundled, "digits"), 1_200, {}),
    Case("the same, linear", partial(bundled, "digits"), 1_200, {"kernel": "linear"}),
    Case(
        "100 classes, 3,000 x 10",
        partial(datasets.make_blobs, 4_000, 10, centers=100, random_state=1),
        3_000,
        {},
    ),
    Case("svmguide1, unscaled", partial(libsvm, "svmguide1", "gz"), 3_089, {"gamma": 0.25}),
    Case("clusters, 10,000 x 20", partial(clusters, 20_000, 20), 10_000, {}),
    Case("the same, polynomial", partial(clusters, 20_000, 20), 10_000, {"kernel": "poly"}),
    Case("linear, 5,000 x 20", partial(clusters, 10_000, 20), 5_000, {"kernel": "linear"}),
    Case("wide, 5,000 x 300", partial(clusters, 7_000, 300), 5_000, {}),
    Case("sparse, 4,000 x 50,000", partial(documents, 5_000, 50_000), 4_000, {}),
    Case("the same, linear", partial(documents, 5_000, 50_000), 4_000, {"kernel": "linear"}),
    Case("SVR, 300 x 10", partial(friedman, 600), 300, {}, "SVR"),
    Case("SVR, 10,000 x 10", partial(friedman, 20_000), 10_000, {"C": 10}, "SVR"),
]


def run_suite(title: str, cases: list[Case], least: float, least_over_reference: float) -> bool:
    """Print a Markdown table, and say whether every case agrees and meets the targets."""
    fit = f"fit, s: {' / '.join(MODULES)}"
    print_header(title, fit, "speed-up", "predict, s", "speed-up", "score", "results")
    is_good, over_reference = True, []
    for case in cases:
        outcomes = [process_of(who).submit(_measure, who, case).result() for who in MODULES]
        (ours, reference, _), cells = outcomes, [case.name]
        for own, *theirs in list(zip(*outcomes, strict=True))[:2]:
            cells += [" / ".join(f"{s:.3g}" for s in (own, *theirs)), f"{min(theirs) / own:.1f}x"]
            is_good &= min(theirs) / own >= least
        agree = abs(ours.score - reference.score) <= AGREEMENT
        agree &= abs(ours.objective / reference.objective - 1) <= AGREEMENT
        is_good &= agree
        over_reference.append(reference.fit / ours.fit)
        print_row(*cells, f"{ours.score:.4f}", "agree" if agree else "DIFFER")
    mean = geometric_mean(over_reference)
    print(f"\nFitting is {mean:.1f}x {REFERENCE} in the geometric mean.")
    return is_good and mean >= least_over_reference


def _measure(who: str, case: Case) -> Outcome:
    points, targets = case.load()
    points, rows = points.astype(np.float32 if who == "intelex" else float), case.training_rows
    model = getattr(import_module(MODULES[who]), case.estimator)(**case.parameters)
    train, test = points[:rows], points[rows:]
    model.fit(train[:: rows // 1000 + 1], targets[: rows : rows // 1000 + 1])  # loads the code
    fit, _ = best_of(lambda: model.fit(train, targets[:rows]))
    predict, guesses = best_of(lambda: model.predict(test))
    score = np.mean(guesses == targets[rows:])
    if case.estimator == "SVR":
        score = 1 - np.square(guesses - targets[rows:]).mean() / targets[rows:].var()
    with config_context(assume_finite=True, skip_parameter_validation=True):
        objective = _dual_objective(model, targets) if who != "intelex" else np.nan
    return Outcome(fit, predict, float(score), objective)


def _dual_objective(model: Any, targets: Any) -> float:
    """Summed over the class pairs, and computed from the public attributes alone."""
    coefficients, vectors = sparse.csr_array(model.dual_coef_).toarray(), model.support_vectors_
    kernel = {"gamma": model._gamma, "coef0": model.coef0, "degree": model.degree}

    def square_norm(weights: Any, rows: Any) -> float:
        between = partial(pairwise_kernels, metric=model.kernel, filter_params=True, **kernel)
        own = vectors[rows]
        return sum(
            weights[s] @ between(own[s], own) @ weights for s in gen_batches(len(rows), 1000)
        )

    if not hasattr(model, "classes_"):
        weights = coefficients[0]
        reward = weights @ targets[model.support_] - model.epsilon * np.abs(weights).sum()
        return float(reward - square_norm(weights, np.arange(len(weights))) / 2)
    groups = np.split(np.arange(coefficients.shape[1]), np.cumsum(model.n_support_)[:-1])
    total = np.abs(coefficients).sum()
    for first, second in combinations(range(len(groups)), 2):
        weights = np.r_[
            coefficients[second - 1, groups[first]], coefficients[first, groups[second]]
        ]
        total -= square_norm(weights, np.r_[groups[first], groups[second]]) / 2
    return float(total)


SUITES = {
    "svm": partial(run_suite, "SVM", PUBLIC, 3, 20),
    "svm-varied": partial(run_suite, "SVM", VARIED, 1, 1),
}
