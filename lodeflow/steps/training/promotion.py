"""Whether a new version of a model replaces the current one."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from lodeflow.config.models import ModelStep
from lodeflow.errors import LodeflowError
from lodeflow.learning.arrays import Keys
from lodeflow.learning.comparison import bootstrap_gain, mcnemar_p
from lodeflow.learning.metrics import METRICS, Answers
from lodeflow.steps.job import Job
from lodeflow.steps.training.family import Card, Examples, Stored
from lodeflow.store.version import Version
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
    """A broken export spoils both versions on the new rows, so a tie there is not enough."""
    if not job.previous:
        return Decision(None, True, "It is the first version.", new.metric)
    decision, old = _contest(job, job.previous, new), Stored.of(job.previous).card
    is_same_task = old.target.name == new.card.target.name and old.churn == new.card.churn
    can_go_on = is_same_task and set(old.columns) <= set(new.test.rows.columns)
    has_collapsed = can_go_on and old.beats_chance and not new.card.beats_chance
    has_won = (decision.gain_low or 0) > 0 or job.step.promote == "always"
    if not (has_collapsed and decision.is_promoted) or has_won or _dropped_giveaways(old, new):
        return decision
    reason = (
        f"Version {decision.incumbent_version} stays current, since it beat chance on its test "
        "rows and this one does not. Check the new data. `promote: always` would replace it all "
        "the same."
    )
    return replace(decision, is_promoted=False, reason=reason)


def _contest(job: Job[ModelStep], current: Version, new: Candidate) -> Decision:
    """The new version wins unless it is significantly worse on rows that neither learned from."""
    number, old = current.manifest.version, Stored.of(current)

    def uncontested(why: str) -> Decision:
        return Decision(number, True, f"It replaces version {number}, which {why}.", new.metric)

    if why := _why_incomparable(old.card, new):
        return uncontested(why)
    seen = current.frame(SEEN)["key"].to_numpy()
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
    if dropped := _dropped_giveaways(old, new):
        return f'reads "{dropped[0]}", a column that gives the target away'
    if old.keyed_by != new.card.keyed_by:
        return "told its rows by other columns, so it may have learned from the test rows"
    return None


def _dropped_giveaways(old: Card, new: Candidate) -> list[str]:
    """A model that reads one could otherwise never be replaced by a model that does not."""
    return [name for name in old.giveaways if name not in new.allowed_columns]
