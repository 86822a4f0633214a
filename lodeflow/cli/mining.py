"""`lodeflow rules` and `lodeflow sequences`, which mine one file, and `lodeflow audience`."""

import json
from contextlib import suppress

import polars as pl

from lodeflow.cli.arguments import Given
from lodeflow.cli.console import err, plain, tell
from lodeflow.cli.output import print_table
from lodeflow.cli.reading import read_aloud
from lodeflow.cli.starter import as_yaml
from lodeflow.cli.summary import print_summary
from lodeflow.config.kinds import STEP_KINDS
from lodeflow.config.mining_steps import MiningStep, SequencesStep
from lodeflow.errors import ConfigError, suggest
from lodeflow.project import Project
from lodeflow.steps import sequences, suiting
from lodeflow.steps.job import Job

THRESHOLDS = {"min_support", "min_count", "top_k"}
SUIT = {"rules": suiting.suit_rules, "sequences": suiting.suit_sequences}
HINTS = {
    "rules": (
        "Name its columns with --basket and --item, or give --kind baskets for a basket per line."
    ),
    "sequences": "Name its columns with --entity, --time and --item.",
}


def mine_file(
    step_kind: str,
    table: str,
    path: str,
    kind: str | None,
    *,
    explain: bool,
    best: bool,
    step: Given,
    columns: Given,
    reading: Given,
) -> pl.DataFrame:
    """Return one of the step's tables, and tell what was read and found."""
    step_class = STEP_KINDS[step_kind]
    if explain and step.setdefault("method", "levelwise") != "levelwise":
        raise ConfigError("--explain shows the levels of --method levelwise.")
    needs_suiting = not THRESHOLDS & set(step)
    # Mistakes in the options are reported before the file is read.
    checked = step_class.checked(
        kind=step_kind, input=path, **step, **{"top_k": 1} if needs_suiting else {}
    )
    assert isinstance(checked, MiningStep)
    with read_aloud(path, kind, columns, reading) as (source, version, delivery):
        if source.kind not in checked.accepts["input"]:
            raise ConfigError(f"{path} looks like a file of kind {source.kind}. {HINTS[step_kind]}")
        if problems := [*checked.problems({"input": source}), *delivery.scope_problems(checked)]:
            raise ConfigError(*problems)
        if needs_suiting:
            step = SUIT[step_kind](version, step)
            tell(f"  No threshold was given, so: {as_yaml(step)}", "dim")
            checked = step_class.checked(kind=step_kind, input=path, **step)
        result = Job(step_kind, checked, {"input": version}).run()
    print_summary(err, plain(step_kind, "bold"), result.summary)
    found, levels = result.tables[table], result.tables["levels"]
    assert isinstance(found, pl.DataFrame)
    assert isinstance(levels, pl.DataFrame)
    if explain:
        print_table(levels, err, len(levels))
    return found.drop_nulls("rank").sort(pl.col("^group_key$"), "rank") if best else found


def audience_table(
    project: Project, name: str, elements: list[str], *, pending: bool
) -> pl.DataFrame:
    """Who has a pattern, by the settings of a `sequences` step and the current data."""
    project.check(files=False)
    steps = {name: node for name, node in project.nodes.items() if isinstance(node, SequencesStep)}
    if name not in steps:
        raise ConfigError(f'There is no sequences step "{name}". {suggest(name, steps)}')
    current = project.store.state().current
    if missing := [needed for needed in steps[name].inputs.values() if needed not in current]:
        raise ConfigError(f'"{missing[0]}" has no result yet. Type: lodeflow run {name}')
    inputs = {
        role: project.store.version(current[needed]) for role, needed in steps[name].inputs.items()
    }
    return sequences.audience(
        Job(name, steps[name], inputs), list(map(_element, elements)), pending=pending
    )


def _element(text: str) -> list[str]:
    """One item, or several as a JSON list."""
    with suppress(ValueError):
        if isinstance(items := json.loads(text), list):
            return list(map(str, items))
    return [text]
