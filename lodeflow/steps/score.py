"""The `score` step: a stored model applied to other rows."""

import polars as pl

from lodeflow.config.models import ScoreStep
from lodeflow.steps.job import Job, code_of
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted


def run(job: Job[ScoreStep]) -> Result:
    trained = job.inputs["model"]
    if trained.manifest.kind == "segments":
        assigned: Result = code_of("segments").assign(trained, job.input)
        return assigned
    details = trained.manifest.details
    # The model saw only active customers, and the others would top the list long after they left.
    active = job.input.frame().filter(pl.col("recency_days") <= details["active_days"])
    scores = code_of(trained.manifest.kind).predict(trained, job.input, active)
    predictions = pl.DataFrame(
        {"entity": active["entity"], "prediction": scores >= details["threshold"], "score": scores}
    ).sort("score", descending=True, maintain_order=True)
    flagged = predictions["prediction"].sum()
    headline = f"{flagged:,} of {counted(len(active), 'active customer')} are at risk"
    return Result({"predictions": predictions}, Summary(headline=headline))
