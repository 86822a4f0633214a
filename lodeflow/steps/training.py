"""What the model steps share: the split, the baselines, the metrics and the summary."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from lodeflow.config.models import ModelStep
from lodeflow.learning.evaluation import Flags, Split, best_threshold, measure, split_by_time
from lodeflow.learning.preparation import Floats
from lodeflow.steps.job import Job
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent

WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Fitted:
    """A model that has seen no test row, and its probability for every row."""

    weights: bytes
    scores: Floats
    details: dict[str, Any]
    notes: list[str] = field(default_factory=list)


def train(job: Job[ModelStep], fit: Callable[[pl.DataFrame, Flags, Split], Fitted]) -> Result:
    """Fit on the earlier cut-offs, and test beside the baselines on the last."""
    table = job.input.frame()
    split = split_by_time(table, job.step.target)
    truth = table[job.step.target].to_numpy()
    fitted = fit(table, truth, split)

    def tuned(scores: Floats) -> tuple[Floats, float]:
        return scores, best_threshold(truth[split.validation], scores[split.validation])

    contenders = [
        (job.name, *tuned(fitted.scores)),
        ("recency", *tuned(table["recency_days"].to_numpy())),
        ("majority", np.full(len(truth), truth[split.train].mean()), 0.5),
    ]
    metrics = pl.DataFrame(
        [
            {"model": model, "split": name, "metric": metric, "value": value}
            for model, scores, threshold in contenders
            for name, rows in split._asdict().items()
            for metric, value in measure(truth[rows], scores[rows], threshold).items()
        ]
    )
    own, recency, _ = metrics.filter(split="test", metric="roc_auc")["value"]
    tested = truth[split.test]
    riskiest = tested[np.argsort(-fitted.scores[split.test], kind="stable")][
        : -(-len(tested) // 10)
    ]
    summary = Summary(
        headline=f"ROC AUC {own:.2f} on a later period, against {recency:.2f} for recency alone "
        "and 0.50 for chance",
        findings=[
            f"Of the tenth that it rated riskiest, {percent(riskiest.mean())} then bought nothing, "
            f"against {percent(tested.mean())} of all {counted(len(tested), 'active customer')}."
        ],
        notes=fitted.notes + ["It is no better than ranking by recency."] * (own <= recency),
    )
    details = fitted.details | {
        "threshold": contenders[0][2],
        "active_days": job.input.manifest.details["active_days"],
    }
    return Result({"model_metrics": metrics}, summary, details, {WEIGHTS: fitted.weights})
