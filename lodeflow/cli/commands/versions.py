"""Looking after the stored versions."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lodeflow.cli.arguments import HERE, Given, ProjectOption
from lodeflow.cli.console import out, plain, showing_progress
from lodeflow.cli.options import with_settings
from lodeflow.cli.output import Destination, FormatOption, OutputOption
from lodeflow.config.location import project_folder
from lodeflow.config.operations import Retention

if TYPE_CHECKING:
    from lodeflow.store.store import Store

commands = typer.Typer()

StepArgument = Annotated[str, typer.Argument(metavar="STEP", help="A source or a step.")]
# What a terminal has room for. Files, CSV and JSON get every column.
CHANGE_COLUMNS = {
    *("change", "group_key", "antecedent_text", "consequent_text", "pattern_text", "entity"),
    *("old_confidence", "new_confidence", "old_support_count", "new_support_count"),
    *("old_lift", "new_lift"),
    *("old_name", "new_name", "old_prediction", "new_prediction", "old_score", "new_score"),
}


def _number(metavar: str, help: str) -> object:
    return typer.Argument(metavar=metavar, help=help, parser=lambda n: int(n.removeprefix("v")))


@commands.command()
def versions(
    step: Annotated[str | None, typer.Argument(metavar="STEP", help="Only its versions.")] = None,
    version: Annotated[int | None, _number("VERSION", "Trace this one to its files.")] = None,
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """List the kept versions, and what each was made from."""
    from lodeflow.lineage import lineage_table, versions_table

    destination, store = Destination(format, output), _store(project)
    if step and version is not None:
        destination.write(lineage_table(store, step, version))
    else:
        destination.write(versions_table(store, step))


@commands.command()
def diff(
    step: Annotated[
        str | None, typer.Argument(metavar="STEP", help="By default, a line for each.")
    ] = None,
    old: Annotated[int | None, _number("OLD", "By default, the previous version.")] = None,
    new: Annotated[int | None, _number("NEW", "By default, the current version.")] = None,
    project: ProjectOption = HERE,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Say what changed between two versions."""
    from lodeflow.changes import all_changes, changes

    destination = Destination(format, output)
    if step is None:
        destination.write(all_changes(project_folder(project)))
        return
    found = changes(project_folder(project), step, old, new)
    if destination.is_for_reading:
        title = f"{step}, from version {found.old.manifest.version} to {found.new.manifest.version}"
        out.print(plain(title, "bold"))
        _say([*found.sentences, *found.causes, ""])
        if found.table.is_empty():
            return
        if any(name.startswith("old_") for name in CHANGE_COLUMNS & set(found.table.columns)):
            filled = {column.name for column in found.table if column.count()}
            destination = Destination(format, output, CHANGE_COLUMNS & filled)
    destination.write(found.table)


@commands.command()
def rollback(step: StepArgument, project: ProjectOption = HERE) -> None:
    """Make the previous version current, and pin it."""
    from lodeflow.operations.upkeep import roll_back

    with showing_progress():
        said = roll_back(_store(project), step)
    _say(said)


@commands.command()
def pin(
    step: StepArgument,
    version: Annotated[int | None, _number("VERSION", "By default, the current one.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Keep a version current through later runs, until it is released."""
    from lodeflow.operations import upkeep

    with showing_progress():
        said = upkeep.pin(_store(project), step, version)
    _say(said)


@commands.command()
def release(
    step: StepArgument,
    project: ProjectOption = HERE,
    *,
    forget: Annotated[
        bool, typer.Option("--forget", help="Of a source: undo the loads after the pinned one.")
    ] = False,
) -> None:
    """Undo a pin or a rollback."""
    from lodeflow.operations import upkeep

    with showing_progress():
        said = upkeep.release(_store(project), step, forget=forget)
    _say(said)


@commands.command()
@with_settings(step=(Retention,))
def gc(
    *,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would go, and change nothing.")
    ] = False,
    now: Annotated[
        bool, typer.Option("--now", help="Delete at once, which breaks open readers' history.")
    ] = False,
    project: ProjectOption = HERE,
    step: Given,
) -> None:
    """Let go of old versions, by the project's `retention:` or these options."""
    from lodeflow.operations.upkeep import collect_garbage
    from lodeflow.project import Project

    opened = Project(project)
    opened.check(files=False)  # a misspelt rule must not pass for the default one
    configured = opened.settings.retention or Retention()
    rule = Retention.checked(**configured.model_dump(exclude_none=True) | step)
    with showing_progress():
        said = collect_garbage(opened.store, rule, dry_run=dry_run, at_once=now)
    _say(said)


@commands.command()
def verify(project: ProjectOption = HERE) -> None:
    """Check every stored file against its checksum."""
    from lodeflow.operations import upkeep

    store = _store(project)
    with showing_progress():
        found = upkeep.verify(store)
    _say(found.in_words(store.root.parent))
    raise typer.Exit(1 if found.damaged else 0)


def _store(project: Path) -> "Store":
    from lodeflow.store.store import Store

    return Store.of_project(project_folder(project))


def _say(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        out.print(plain(sentence), soft_wrap=True)
