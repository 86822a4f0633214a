"""`lodeflow train` with no settings, from the start of the process to the saved model."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

PUBLIC = {
    "svmguide1.gz": "label",
    "Telco-Customer-Churn.csv": "Churn",
    "letter.csv.gz": "letter",
    "a9a.gz": "label",
}
PROGRAM = [sys.executable, "-c", "from lodeflow.cli.app import main; main()"]


def members(rows: int) -> pl.DataFrame:
    """Seven of the 15 columns decide who churns, by curves and interactions, and with noise."""
    draw = np.random.default_rng(0)
    x, plan, region = (
        draw.normal(size=(12, rows)),
        draw.integers(0, 5, rows),
        draw.integers(0, 12, rows),
    )
    urge = 1.5 * np.sin(2 * x[0]) + x[1] * x[2] + 0.8 * x[3] + (plan == 2) * x[4] - 0.5 * x[5] ** 2
    return pl.DataFrame(x.T.round(4), [f"x{n}" for n in range(12)], orient="row").with_columns(
        customer_id=pl.int_range(rows),
        plan=pl.Series(list("ABCDE"))[plan],
        region=pl.Series([f"region {n}" for n in range(12)])[region],
        spend=np.exp(draw.normal(3, 1, rows)).round(2),
        churn=np.where(urge + draw.logistic(0, 0.5, rows) > 0.7, "yes", "no"),
    )


def _timed(*arguments: object) -> tuple[str, str]:
    """What the command prints, and its seconds and peak memory as two cells of a table."""
    began = time.perf_counter()
    command = [*PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lodeflow {' '.join(command[3:])} failed.")
    return printed, f"{time.perf_counter() - began:.1f} | {usage.ru_maxrss / 1e6:.1f}"


def _train(file: Path, target: str, model: Path) -> None:
    options = ("--target", target, "--save", model, "--show", "overview", "--format", "json")
    printed, cost = _timed("train", file, *options)
    (found,) = json.loads(printed)
    rows = sum(found[f"{side}_rows"] for side in ("train", "validation", "test"))
    print(
        f"| {file.name} | {rows:,} | {found['solver']} | {found['metric']} {found['value']:.3f} | "
        f"{found['best_baseline']} {found['baseline_value']:.3f} | {cost} |",
        flush=True,
    )


def run_suite() -> None:
    if not (public := os.environ.get("LODEFLOW_PUBLIC_DATA")):
        sys.exit("Set LODEFLOW_PUBLIC_DATA to the folder that docs/performance.md describes.")
    print(f"\n| train | rows | solver | test | best baseline | s | GB |\n{'|---' * 7}|")
    with TemporaryDirectory() as folder:
        model, million = Path(folder, "model"), Path(folder, "million.csv")
        for name, target in PUBLIC.items():
            _train(Path(public, "labelled", name), target, model)
        members(1_000_000).write_csv(million)
        _train(million, "churn", model)
        _, cost = _timed("score", model, million, "-o", Path(folder, "scores.parquet"))
        print(f"| scoring it, with reasons | | | | | {cost} |")


SUITES = {"training": run_suite}
