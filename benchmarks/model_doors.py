"""Segments, models and scores through each door, on inputs that nothing was tuned to."""

import json
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from ruamel.yaml import YAML

import lodeflow as lf
from benchmarks import model_data as data
from benchmarks.harness import (
    PROGRAM,
    best_of,
    print_header,
    print_row,
    process_of,
    public_path,
    run_child,
)

FRAMES: dict[str, Callable[[pl.DataFrame], Any]] = {
    "NumPy": lambda table: table.to_numpy(order="c"),
    "pandas": pl.DataFrame.to_pandas,
    "Polars": lambda table: table,
}
PEERS = {"scikit-learn": "sklearn", "intelex": "sklearnex"}
SECONDS_OF_REPEATS = 0.3


class Fit(NamedTuple):
    """The peers get NumPy arrays, and intelex float32."""

    table: Callable[[int], pl.DataFrame]
    rows: int
    estimator: str  # as scikit-learn has it
    parameters: dict[str, Any]


FITS = [
    Fit(data.members, 400, "cluster.KMeans", {"n_clusters": 3, "n_init": 10, "random_state": 0}),
    Fit(data.species, 200_000, "cluster.KMeans", {"n_clusters": 120, "random_state": 0}),
    Fit(data.sensors, 20_000, "cluster.KMeans", {"n_clusters": 4, "random_state": 0}),
    Fit(data.houses, 100_000, "cluster.DBSCAN", {"eps": 0.2, "min_samples": 20}),
    Fit(data.sensors, 8_000, "cluster.DBSCAN", {"eps": 16.0}),
    Fit(data.species, 10_000, "cluster.AgglomerativeClustering", {"n_clusters": 120}),
    Fit(data.sensors, 4_000, "cluster.AgglomerativeClustering", {"linkage": "average"}),
    Fit(data.members, 400, "svm.SVC", {}),
    Fit(data.members, 8_000, "svm.SVC", {"C": 30}),
    Fit(data.claims, 10_000, "svm.SVC", {"C": 0.1, "class_weight": "balanced"}),
    Fit(data.species, 6_000, "svm.SVC", {"kernel": "linear"}),
    Fit(data.sensors, 4_000, "svm.SVC", {"C": 10}),
    Fit(data.houses, 4_000, "svm.SVR", {"C": 300, "epsilon": 0.02}),
    Fit(data.members, 20_000, "neural_network.MLPClassifier", {}),
]

TABLES = {
    "members": partial(data.members, 500),
    "million": partial(data.members, 1_000_000),
    "sensors": partial(data.sensors, 20_000),
    "claims": partial(data.claims, 100_000),
    "species": partial(data.species, 30_000),
    "houses": partial(data.houses, 40_000),
}
SEGMENTS = [
    ("members", "kmeans"),
    ("million", "kmeans"),
    ("million", "gmm"),
    ("million", "hierarchical"),
    ("sensors", "kmeans"),
    ("sensors", "hierarchical"),
    ("sensors", "dbscan"),
    ("claims", "kmeans"),
    ("claims", "gmm"),
    ("houses", "dbscan"),
]
MODELS = [*((name, "svm") for name in TABLES), ("members", "mlp"), ("houses", "mlp")]
PUBLIC = {
    "svmguide1.gz": "label",
    "Telco-Customer-Churn.csv": "Churn",
    "letter.csv.gz": "letter",
    "a9a.gz": "label",
}
IN_A_PIPELINE = ("members", "houses")


def _standardised(fit: Fit) -> tuple[pl.DataFrame, Any]:
    table = fit.table(fit.rows)
    target, table = table[:, -1], table[:, :-1].drop("customer_id", strict=False)
    numbers = table.select(pl.selectors.numeric().cast(float)).fill_null(strategy="mean")
    numbers = numbers.select((pl.all() - pl.all().mean()) / pl.all().std())
    if target.dtype.is_float():
        return numbers, (target / target.std()).to_numpy()
    return numbers, np.unique(target, return_inverse=True)[1]


def _time_fit(fit: Fit, who: str) -> float | None:
    module, name = fit.estimator.split(".")
    try:
        estimator = getattr(import_module(f"{PEERS[who]}.{module}") if who in PEERS else lf, name)
    except (ImportError, AttributeError):  # intelex lacks some, and some machines
        return None
    table, target = _standardised(fit)
    points = FRAMES.get(who, FRAMES["NumPy"])(table.cast(pl.Float32) if who == "intelex" else table)
    model = estimator(**fit.parameters)
    with warnings.catch_warnings(action="ignore"):
        model.fit(points[:600], target[:600])  # loads the code
        return best_of(partial(model.fit, points, target), SECONDS_OF_REPEATS)[0]


def time_estimators() -> None:
    print_header("fit", "rows x columns", "peers, s", *FRAMES)
    for fit in FITS:
        ours = [process_of("Lodeflow").submit(_time_fit, fit, frame).result() for frame in FRAMES]
        peers = {who: process_of(who).submit(_time_fit, fit, who).result() for who in PEERS}
        peers = {who: seconds for who, seconds in peers.items() if seconds}
        settings = ", ".join(f"{k}={v}" for k, v in fit.parameters.items() if k != "random_state")
        print_row(
            f"`{fit.estimator.split('.')[1]}({settings})`",
            f"{fit.table.__name__}, {fit.rows:,} x {_standardised(fit)[0].width}",
            ", ".join(f"{who} {seconds:.3g}" for who, seconds in peers.items()),
            *(f"{seconds:.3g} s, {min(peers.values()) / seconds:.1f}x" for seconds in ours),
        )


def _written(folder: Path, name: str) -> tuple[Path, str]:
    """The table's file, and its target."""
    if not (file := folder / f"{name}.parquet").exists():
        TABLES[name]().write_parquet(file)
    return file, list(pl.read_parquet_schema(file))[-1]


def _lodeflow(*arguments: object) -> tuple[str, str]:
    """What the command prints, and what it cost without compiling."""
    if "is compiling" in (child := run_child([PROGRAM, *arguments])).stderr:
        child = run_child([PROGRAM, *arguments])
    return child.stdout, f"{child.seconds:.1f} s, {child.peak_gb:.2f} GB"


def time_segment() -> None:
    print_header("`lodeflow segment`", "method", "cost")
    with TemporaryDirectory() as folder:
        for name, method in SEGMENTS:
            options = ("--kind", "table", "--method", method, "-o", Path(folder, "found.parquet"))
            file, _ = _written(Path(folder), name)
            print_row(name, method, _lodeflow("segment", file, *options)[1])


def _train_and_score(folder: Path, file: Path, target: str, family: str) -> None:
    model, scores = folder / "model", folder / "scores.parquet"
    options = ("--target", target, "--model", family, "--show", "overview", "--format", "json")
    printed, training = _lodeflow("train", file, "--kind", "table", "--save", model, *options)
    (found,) = json.loads(printed)
    print_row(
        file.name.removesuffix(".parquet"),
        f"{sum(found[f'{side}_rows'] for side in ('train', 'validation', 'test')):,}",
        found["solver"] or family,
        f"{found['metric']} {found['value']:.5g}",
        f"{found['best_baseline']} {found['baseline_value']:.5g}",
        training,
        _lodeflow("score", model, file, "--kind", "table", "-o", scores)[1],
    )


def time_train_and_score() -> None:
    print_header("table", "rows", "solver", "test", "best baseline", "`train`", "`score`")
    with TemporaryDirectory() as folder:
        for name, family in MODELS:
            _train_and_score(Path(folder), *_written(Path(folder), name), family)


def time_public_files() -> None:
    print_header("file", "rows", "solver", "test", "best baseline", "`train`", "`score`")
    with TemporaryDirectory() as folder:
        for name, target in PUBLIC.items():
            _train_and_score(Path(folder), public_path(f"labelled/{name}"), target, "svm")


def time_steps() -> None:
    """Each step in a run of its own, as the store records it."""
    from lodeflow.flows.server import embedded_server

    kinds = ("segments", "svm", "score", "mlp")
    print_header("a pipeline's step, s", *kinds)
    with TemporaryDirectory() as folder, embedded_server() as url:
        for name in IN_A_PIPELINE:
            (project := Path(folder, name)).mkdir()
            file, target = _written(project, name)
            own = {"segments": {}, "score": {"model": "svm"}}
            steps = {k: {"kind": k, "input": name} | own.get(k, {"target": target}) for k in kinds}
            sources = {name: {"kind": "table", "path": file.name}}
            YAML().dump({"sources": sources, "steps": steps}, project / "lodeflow.yaml")
            for kind in kinds:
                run_child([PROGRAM, "run", kind, "--project", project], PREFECT_API_URL=url)
            seconds = dict(
                lf.open(project).sql("SELECT step, max(seconds) FROM runs GROUP BY 1").rows()
            )
            print_row(name, *(f"{seconds[kind]:.2f}" for kind in kinds))


DOORS = {
    "estimator-doors": time_estimators,
    "segment-command": time_segment,
    "train-command": time_train_and_score,
    "training": time_public_files,
    "model-steps": time_steps,
}
SUITES = DOORS | {"model-doors": lambda: [suite() for suite in DOORS.values()]}
