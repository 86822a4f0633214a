"""Whether a new version of a model replaces the current one."""

from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from lodeflow.config.models import ModelStep
from lodeflow.errors import LodeflowError
from lodeflow.learning.arrays import Keys
from lodeflow.learning.comparison import bootstrap_gain, mcnemar_p
from lodeflow.learning.metrics import METRICS, Answers
from lodeflow.steps.job import Job
from lodeflow.steps.training.family import Card, Examples, Stored
from lodeflow.wording import counted

SEEN = "seen"  # the table of the keys of the rows that a model learned from
LEAST_ROWS = 20


@dataclass(frozen=True)
class Candidate:
    card: Card
    allowed_columns: list[str]
    metric: str
    test: Examples
    test_keys: Keys
    answers: Answers


@dataclass(frozen=True)
class Decision:
    incumbent_version: int | None
    is_promoted: bool
    reason: str
    metric: str
    value: float | None = None
    incumbent_value: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    mcnemar_p: float | None = None
    compared_rows: int = 0

    def table(self) -> pl.DataFrame:
        row = pl.DataFrame([asdict(self)]).cast({"incumbent_version": pl.Int32})
        return row.cast({pl.Null: pl.Float64})


def decide(job: Job[ModelStep], new: Candidate) -> Decision:
    """The new version wins unless it is significantly worse on rows that neither learned from."""
    if not job.previous:
        return Decision(None, True, "It is the first version.", new.metric)
    number, old = job.previous.manifest.version, Stored.of(job.previous)

    def uncontested(why: str) -> Decision:
        return Decision(number, True, f"It replaces version {number}, which {why}.", new.metric)

    if why := _why_incomparable(old.card, new):
        return uncontested(why)
    seen = job.previous.frame(SEEN)["key"].to_numpy()
    rows = np.flatnonzero(~np.isin(new.test_keys, seen))
    ours = new.answers.take(rows)
    if len(rows) < LEAST_ROWS or np.ptp(ours.truth) == 0:
        return uncontested("has learned from too many of the test rows to be compared")
    try:
        outputs = old.predictor(job.inputs)(old.examples(new.test.rows[rows]))
    except LodeflowError as error:
        return uncontested(f"cannot read the new rows: {str(error).rstrip('.')}")
    theirs, metric = Answers(ours.truth, outputs, old.card.threshold), METRICS[new.metric]

    gain, value, incumbent = (
        bootstrap_gain(metric, ours, theirs),
        metric.of(ours),
        metric.of(theirs),
    )
    evidence = (
        f"{metric.label} {metric.text(value)} against {metric.text(incumbent)}, on "
        f"{counted(len(rows), 'row')} that neither learned from"
    )
    is_promoted = gain.high >= 0 or job.step.promote == "always"
    if not is_promoted:
        reason = (
            f"Version {number} stays current, since this one is significantly worse: {evidence}. "
            "`promote: always` would replace it all the same."
        )
    elif gain.high < 0:
        reason = f"It replaces version {number} by `promote: always`, though worse: {evidence}."
    else:
        verdict = "significantly better" if gain.low > 0 else "not significantly worse"
        reason = f"It replaces version {number}, and is {verdict}: {evidence}."
    p_value = mcnemar_p(ours, theirs) if new.card.target.classes else None
    return Decision(
        number, is_promoted, reason, new.metric, value, incumbent, *gain, p_value, len(rows)
    )


def _why_incomparable(old: Card, new: Candidate) -> str | None:
    if not old.target.means_the_same(new.card.target) or old.churn != new.card.churn:
        return "predicts something else"
    # Or else a model that reads a giveaway could never be replaced by one that does not.
    if dropped := [name for name in old.giveaways if name not in new.allowed_columns]:
        return f'reads "{dropped[0]}", a column that gives the target away'
    if old.keyed_by != new.card.keyed_by:
        return "told its rows by other columns, so it may have learned from the test rows"
    return None
