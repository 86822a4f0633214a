"""The head of the report: what the last run changed, in a sentence or two for each step."""

from collections.abc import Iterator

import polars as pl

from lodeflow.config.models import MODEL_KINDS
from lodeflow.plots.pipeline import standings
from lodeflow.plots.results import Results, StepResult
from lodeflow.report import changes, pipeline
from lodeflow.report.blocks import Block, Column, Notice, Table
from lodeflow.wording import listed

SUBJECTS = {"rules": "Rules", "sequences": "Journeys", "segments": "Segments"}
SUBJECTS |= {"score": "Predictions"} | dict.fromkeys(MODEL_KINDS, "Model")
RULES_NAMED = 5


def news(results: Results) -> Iterator[Block]:
    steps = standings(results)
    yield pipeline.tiles(results, steps, is_live=False)
    yield from pipeline.failures(results, steps)
    order = {step.step: place for place, step in enumerate(steps)}
    made = sorted(_made_last(results), key=lambda result: order.get(result.name, len(order)))
    pairs = [(old, new) for new in made if (old := new.previous())]
    if not made:
        yield Notice("The last run changed no result", "The findings below still stand.")
    elif not pairs:
        why = "There are no earlier results to compare these with."
        yield Notice("New results", f"{why} The next report will say what has changed.")
    else:
        rows = [(_subject(new), " ".join(_told(new.previous(), new))) for new in made]
        columns = [Column("What", "subject"), Column("How it changed", "change")]
        yield Table("", "", columns, pl.DataFrame(rows, ["subject", "change"], orient="row"))
    for old, new in pairs:
        if new.manifest.kind == "rules":
            yield from changes.comings_and_goings(old, new, RULES_NAMED)


def _made_last(results: Results) -> Iterator[StepResult]:
    """The versions that the last run brought in or held back. A rebuilt past day is no news."""
    state = results.state
    run = next((run for run in reversed(results.store.runs(state)) if not run.as_of), None)
    for outcome in run.outcomes if run else []:
        is_new = outcome.state in ("done", "reused") and outcome.version in state.current.values()
        if outcome.version in state.kept and (is_new or outcome.state == "declined"):
            result = results.open(outcome.version)
            if result.version.is_source or result.manifest.kind in SUBJECTS:
                yield result


def _subject(result: StepResult) -> str:
    return f"{SUBJECTS.get(result.manifest.kind, 'Data')}: {result.name}"


def _told(old: StepResult | None, new: StepResult) -> Iterator[str]:
    if not old:
        yield "This is its first result." if new.number == 1 else "No earlier result is kept."
        return
    if new.manifest.kind in MODEL_KINDS and new.number < old.number:
        yield f"The earlier version {new.number} is current again."
    elif new.manifest.kind in MODEL_KINDS:
        yield from new.table("model_promotions")["reason"]
    elif new.version.is_source or new.manifest.kind == "score":
        now, before = (result.manifest.summary.headline for result in (new, old))
        yield f"Now {now}." + f" Before, {before}." * (before != now)
    else:
        yield from changes.sentences(old, new).sentences
    was = old.manifest.parameters
    if edited := [k for k, value in new.manifest.parameters.items() if was.get(k, value) != value]:
        yield f"Its settings were edited ({listed(edited).replace('_', ' ')})."
