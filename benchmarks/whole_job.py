"""The demo's pipeline beside `plain_script.py`, for the steps that the script can do."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from ruamel.yaml import YAML
from sklearn.metrics import adjusted_rand_score

import lodeflow as lf
from benchmarks import plain_script
from benchmarks.harness import PROGRAM, Child, run_child
from lodeflow.cli.demo import INBOX, write_demo

BEYOND_THE_SCRIPT = ("journeys", "churn_cnn", "at_risk_cnn")
LEAST_AGREEMENT, ROC_AUC_SLACK = 0.9, 0.03


def write_project(folder: Path) -> None:
    write_demo(folder)
    yaml, config = YAML(), folder / "lodeflow.yaml"
    document = yaml.load(config)
    for step in BEYOND_THE_SCRIPT:
        document["steps"].pop(step, None)
    document["steps"]["outliers"]["eps"] = plain_script.EPS
    yaml.dump(document, config)


def differences(project: Path, output: Path) -> list[str]:
    """The rules and the features must be equal; what starts from a random seed, nearly so."""
    sql = lf.open(project).sql
    theirs = pl.read_parquet(output / "customers.parquet").sort(pl.col("household_id"))
    ours = sql("FROM steps.customers ORDER BY entity::BIGINT")
    measures = ["support_count", "confidence"]
    rules = [
        table.select(measures).with_columns(pl.col("confidence").round(9)).sort(measures).to_numpy()
        for table in (sql("FROM rules"), pl.read_parquet(output / "rules.parquet"))
    ]
    columns = [name for name in theirs.columns if name in ours.columns]
    own_auc = (
        "SELECT value FROM model_metrics WHERE (model, split, metric) = ($m, 'test', 'roc_auc')"
    )
    aucs = sql(own_auc, {"m": "churn"}).item(), float((output / "roc_auc").read_text())
    print(f"\n{len(rules[0]):,} rules; ROC AUC {aucs[0]:.3f}, and the script's {aucs[1]:.3f}.")
    agree = {
        "rules": rules[0].shape == rules[1].shape and np.allclose(*rules),
        "features": np.allclose(*(t.select(columns).cast(pl.Float64) for t in (ours, theirs))),
        "churn": aucs[0] > aucs[1] - ROC_AUC_SLACK,
        "at_risk": len(sql("FROM predictions")) == len(pl.read_parquet(output / "at_risk.parquet")),
    }
    for step in ("tiers", "tiers_ward", "outliers"):
        labels = sql(f"SELECT segment FROM steps.{step} ORDER BY entity::BIGINT")["segment"]
        agree[step] = adjusted_rand_score(labels, theirs[step]) >= LEAST_AGREEMENT
    return [name for name, is_same in agree.items() if not is_same]


def run_suite() -> bool:
    from lodeflow.flows.server import embedded_server

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_project(folder / "start")

        def run(name: str, **environment: str) -> Child:
            project = shutil.copytree(folder / "start", folder / name)
            return run_child([PROGRAM, "run", "--project", project], **environment)

        with embedded_server() as url:
            run("to compile", PREFECT_API_URL=url)
            ways = {"Lodeflow, with a server": run("served", PREFECT_API_URL=url)}
        ways["Lodeflow, embedded"] = run("embedded", PREFECT_API_URL="")
        script = run_child(
            [sys.executable, plain_script.__file__, folder / "start" / INBOX, folder]
        )
        different = differences(folder / "served", folder)
    print(
        "\n| whole job | seconds | speed-up | peak GB | share of the script's |\n"
        + "|---" * 5
        + "|"
    )
    for name, way in ({"the script": script} | ways).items():
        speed = f"{way.seconds:.1f} | {script.seconds / way.seconds:.1f}x"
        print(f"| {name} | {speed} | {way.peak_gb:.2f} | {way.peak_gb / script.peak_gb:.0%} |")
    print(f"\nResults differ in: {', '.join(different)}." if different else "\nResults agree.")
    return not different


SUITES = {"whole-job": run_suite}
