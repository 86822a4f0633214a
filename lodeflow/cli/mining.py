"""`lodeflow rules` and `lodeflow sequences`: one step on one file, with no project."""

from typing import Any

import polars as pl

from lodeflow.cli.console import err, plain, showing_progress, tell
from lodeflow.cli.starter import as_yaml
from lodeflow.cli.summary import print_summary
from lodeflow.config.kinds import STEP_KINDS
from lodeflow.errors import ConfigError
from lodeflow.one_off import loaded
from lodeflow.steps import suiting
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
    step: dict[str, Any],
    columns: dict[str, Any],
    reading: dict[str, Any],
) -> pl.DataFrame:
    """Return one of the step's tables, and tell what was read and found."""
    step_class = STEP_KINDS[step_kind]
    needs_suiting = not THRESHOLDS & set(step)
    # Mistakes in the options are reported before the file is read.
    checked = step_class.checked(
        kind=step_kind, input=path, **step, **{"top_k": 1} if needs_suiting else {}
    )
    with showing_progress() as display:
        display.begin(path)
        with loaded(path, kind, columns, reading) as (source, version):
            if source.kind not in checked.accepts["input"]:
                raise ConfigError(
                    f"{path} looks like a file of kind {source.kind}. {HINTS[step_kind]}"
                )
            if problems := list(checked.problems({"input": source})):
                raise ConfigError(*problems, HINTS[step_kind])
            roles = {
                role: names[0] if len(names) == 1 else names for role, names in source.roles.items()
            }
            print_summary(err, plain(source.kind, "bold"), version.manifest.summary)
            if set(roles) - set(columns):
                tell(f"  Columns: {as_yaml(roles)}", "dim")
            if needs_suiting:
                step = SUIT[step_kind](version, step)
                tell(f"  No threshold was given, so: {as_yaml(step)}", "dim")
                checked = step_class.checked(kind=step_kind, input=path, **step)
            result = Job(step_kind, checked, {"input": version}).run()
    print_summary(err, plain(step_kind, "bold"), result.summary)
    found = result.tables[table]
    assert isinstance(found, pl.DataFrame)
    return found
