"""`lodeflow train` and `lodeflow score`: the pipeline's steps on one file, with no project."""

import shlex
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl

from lodeflow.cli import model_folder
from lodeflow.cli.arguments import Given
from lodeflow.cli.console import err, plain, tell
from lodeflow.cli.reading import kind_of_rows, read_aloud
from lodeflow.cli.summary import print_summary
from lodeflow.config.kinds import STEP_KINDS
from lodeflow.config.steps import Node, Step
from lodeflow.errors import ConfigError, InputError
from lodeflow.ingest.second_guess import Loaded
from lodeflow.one_off import guess_kind
from lodeflow.steps.job import Job
from lodeflow.store.result import Result
from lodeflow.store.store import Store
from lodeflow.store.version import Version

KINDS = ("table", "transactions", "images")
AT_A_GLANCE = (
    "roc_auc",
    "average_precision",
    "accuracy",
    "precision",
    "recall",
    "f1",
    "rmse",
    "mae",
    "r2",
)


def train_file(
    path: str,
    kind: str | None,
    family: str | None,
    save: Path | None,
    churn: str | None,
    table: str,
    *,
    step: Given,
    columns: Given,
    reading: Given,
) -> pl.DataFrame:
    """Save the model, tell what was read and found, and return one of its tables."""
    folder = model_folder.choose(save, path)
    may_be_sales = step.get("target", "churn") == "churn"
    kind = kind or (
        "transactions" if churn else kind_of_rows(path, columns, reading, may_be_sales=may_be_sales)
    )
    if kind == "table" and "time" in columns:
        step = {"split": columns.pop("time")} | step
    family = str(family or ("cnn" if kind == "images" else "svm"))
    kinds = ["embeddings", family] if kind == "images" and family != "cnn" else [family]
    *before, trainer = _steps(kinds, step, path)
    with _read(path, kind, columns, reading) as file:
        if kind == "transactions":
            from lodeflow.steps.suiting import churn_days

            is_dated = {"customer", "time"} <= set(file.source.roles)
            label = {"churn": churn or f"{churn_days(file.version) if is_dated else 1}d"}
            before = _steps(["features"], {"label": label}, path)
        node, rows = _made_ready(file, before)
        result = _run(trainer, {"input": node}, {"input": rows})
        model_folder.save(Store(rows.root).commit(family, trainer, "", {}, result), folder)
    tell(f"Saved the model. To use it: lodeflow score {shlex.quote(str(folder))} FILE")
    return _table(result, table)


def score_file(
    model: str,
    project: Path,
    path: str,
    kind: str | None,
    table: str,
    *,
    step: Given,
    columns: Given,
    reading: Given,
) -> pl.DataFrame:
    trained, made_from = model_folder.find(model, project)
    scorer = STEP_KINDS["score"].checked(kind="score", input=path, model=model, **step)
    was = made_from["kind"]
    kind = kind or (
        "images"
        if was in ("images", "embeddings") and guess_kind(path, reading) == "images"
        else kind_of_rows(path, columns, reading, may_be_sales=was == "features")
    )
    if (kind == "images") != (was == "images") and was != "embeddings":
        raise InputError(f'{path} is of kind {kind}, and "{model}" was trained on {was}.')
    before = []
    if (was, kind) in (("features", "transactions"), ("embeddings", "images")):
        settings = {
            k: v for k, v in made_from.items() if k not in ("label", "as_of") and v is not None
        }
        before = [STEP_KINDS[was].checked(input=path, **settings)]
    with _read(path, kind, columns, reading) as file:
        node, rows = _made_ready(file, before)
        if node.kind == "transactions":
            raise InputError(f'{path} holds sales, and "{model}" was trained on a table.')
        result = _run(scorer, None, {"input": rows, "model": trained})
    found = _table(result, table)
    unfilled = [n for n in ("revenue_at_risk", "reasons") if n in found and not found[n].count()]
    return found.drop(unfilled)


def at_a_glance(metrics: pl.DataFrame) -> pl.DataFrame:
    """A row per model, of its main metrics on the test rows."""
    tested = metrics.filter(pl.col("metric").is_in(AT_A_GLANCE), split="test")
    return tested.pivot("metric", index="model", values="value")


def _steps(kinds: list[str], settings: Given, path: str) -> list[Step]:
    """Each takes the settings that it knows. They are checked before the file is read."""
    classes = [STEP_KINDS[kind] for kind in kinds]
    if idle := [name for name in settings if not any(name in c.model_fields for c in classes)]:
        raise ConfigError(f"--{idle[0].replace('_', '-')} is not a setting of --model {kinds[-1]}.")
    return [
        step.among(settings, {"kind": kind, "input": path})
        for kind, step in zip(kinds, classes, strict=True)
    ]


def _read(path: str, kind: str, columns: Given, reading: Given) -> AbstractContextManager[Loaded]:
    if kind not in KINDS:
        raise ConfigError(
            f"A model needs a file of kind table, transactions or images, not {kind}."
        )
    # A model finds a table's id itself. A guess would override it, and lose rows that lack one.
    unguessed = {"columns": None} if kind == "table" and not columns else {}
    return read_aloud(path, kind, columns, reading | unguessed)


def _made_ready(file: Loaded, steps: list[Step]) -> tuple[Node, Version]:
    """The file as a row per thing: as it is, or after a step for features or embeddings."""
    if not steps:
        return file.source, file.version
    (step,) = steps
    result = _run(step, {"input": file.source}, {"input": file.version})
    return step, Store(file.version.root).commit(step.kind, step, "", {}, result)


def _run(step: Step, nodes: dict[str, Node] | None, inputs: dict[str, Version]) -> Result:
    if nodes and (problems := list(step.problems(nodes))):
        raise ConfigError(*problems)
    result = Job(step.kind, step, inputs).run()
    print_summary(err, plain(step.kind, "bold"), result.summary)
    return result


def _table(result: Result, name: str) -> pl.DataFrame:
    if not isinstance(table := result.tables.get(name), pl.DataFrame):
        raise ConfigError(f"This model has no table of {name.removeprefix('model_')}.")
    return table
